"""The additive model: choosing its terms, fitting it, predicting from it and criticising it."""
