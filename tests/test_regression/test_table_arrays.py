"""The conversions between Arrow and NumPy, against Arrow's own."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from regression.tables import arrays


@pytest.mark.parametrize("part", [slice(None), slice(3, 14), slice(9, 9)])
def test_slices_with_nulls_convert_as_arrow_converts_them(part):
    numbers, gaps = np.arange(20) - 5, np.arange(20) % 3 == 0
    for values in (numbers, numbers / 2, numbers > 2, np.char.add("ü", numbers.astype(str))):
        cells = arrays.with_nulls(arrays.from_numpy(values), gaps)
        assert cells[part].equals(pa.array(values, mask=gaps)[part])
    assert_array_equal(
        arrays.to_floats(pa.array(numbers / 2, mask=gaps)[part]),
        np.where(gaps, np.nan, numbers / 2)[part],
    )
    assert_array_equal(
        arrays.to_mask(pa.array(numbers > 2, mask=gaps)[part]), ((numbers > 2) & ~gaps)[part]
    )
