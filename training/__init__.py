"""The simulators and the script that make the weights in ``mrf/fields/weights``."""
