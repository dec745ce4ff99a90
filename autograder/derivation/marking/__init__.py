"""Marks a step: `examiner` judges each chain, `decision` weighs them, and `steps` runs both."""
