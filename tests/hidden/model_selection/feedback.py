"""Which counterexamples are fair."""

from autograder import domain


@domain("plot_validation_curve")
def table_makes_two_curves(table):
    lams, differ = table["lam"], table["train_mse"] != table["validation_mse"]
    return len(table) > 1 and lams.iloc[0] > 0 and lams.is_unique and differ.any()
