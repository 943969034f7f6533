"""The metrics of a run, with their directions and units. `evaluation` computes them."""

from dataclasses import dataclass
from typing import get_args

from rulekit.data import Task
from rulekit.evaluation.decision import Decision


@dataclass(frozen=True)
class Metric:
    """`task` is None for a figure that describes the model, and so is no score to tune for."""

    title: str
    task: str | None
    lower_is_better: bool = False
    percent: bool = False

    @property
    def factor(self) -> int:
        """What a value of folds.csv, which holds fractions, is multiplied by in the tables."""
        return 100 if self.percent else 1

    @property
    def heading(self) -> str:
        return f"{self.title} (%)" if self.percent else self.title


METRICS = {
    "accuracy": Metric("Accuracy", "classification", percent=True),
    "balanced_accuracy": Metric("Balanced accuracy", "classification", percent=True),
    "precision": Metric("Macro precision", "classification", percent=True),
    "recall": Metric("Macro recall", "classification", percent=True),
    "f1": Metric("Macro F1", "classification", percent=True),
    "kappa": Metric("Cohen's kappa", "classification"),
    "gmean": Metric("G-mean", "classification", percent=True),
    "mcc": Metric("Matthews correlation", "classification"),
    "roc_auc": Metric("ROC AUC", "classification"),
    "average_precision": Metric("Average precision", "classification"),
    "log_loss": Metric("Log loss", "classification", lower_is_better=True),
    "brier": Metric("Brier score", "classification", lower_is_better=True),
    "cost": Metric("Cost per row", "classification", lower_is_better=True),
    "aurc": Metric("AURC", "classification", lower_is_better=True),
    "u65": Metric("u65", "classification", percent=True),
    "u80": Metric("u80", "classification", percent=True),
    "coverage": Metric("Coverage", "classification", percent=True),
    "set_size": Metric("Classes per set", "classification", lower_is_better=True),
    "determinacy": Metric("Determinacy", "classification", percent=True),
    "novelty_auc": Metric("Novelty AUC", "classification"),
    "rmse": Metric("RMSE", "regression", lower_is_better=True),
    "mae": Metric("MAE", "regression", lower_is_better=True),
    "r2": Metric("R²", "regression"),
    "rules": Metric("Rules", None, lower_is_better=True),
    "conditions": Metric("Conditions in all rules", None, lower_is_better=True),
    "rule_length": Metric("Conditions per rule", None, lower_is_better=True),
    "nominal_rules": Metric("Nominal rules", None, lower_is_better=True),
    "leaves": Metric("Leaves", None, lower_is_better=True),
    "columns_kept": Metric("Columns that the steps leave", None, lower_is_better=True),
    "rows_kept": Metric("Training rows that the steps leave", None, lower_is_better=True),
    "unfired": Metric("Test rows on which no rule fired", None, lower_is_better=True, percent=True),
}
# These differ from run to run, and so stand in timings.csv alone.
TIMES = {
    "fit_cpu": Metric("CPU seconds to fit, without tuning", None, lower_is_better=True),
    "predict_cpu": Metric("CPU seconds to predict", None, lower_is_better=True),
    "tune_cpu": Metric("CPU seconds to tune", None, lower_is_better=True),
}
DEFAULT_METRIC = {"classification": "accuracy", "regression": "rmse"}
# With a positive class, these are computed for that class alone, and get these titles.
OF_ONE_CLASS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
OF_SETS = {"u65", "u80", "coverage", "set_size", "determinacy"}
# The columns of rejection.csv: the accuracy with each share of the least sure rows rejected.
REJECTED = {f"rejecting_{percent}": percent / 100 for percent in range(0, 100, 10)}
# The metrics that are means over rows. Only these have a meaning on a fold of one row.
OF_EACH_ROW = {"accuracy", "log_loss", "brier", "cost", "mae", *OF_SETS}


def implied_task(task: Task | None, decision: Decision, metric: str | None = None) -> Task | None:
    """The task that is named, or implied by a cost or a metric. None leaves it to the data."""
    if task or decision != Decision():
        return task or "classification"
    known = METRICS.get(str(metric).strip().casefold())
    return next((name for name in get_args(Task) if known and known.task == name), None)
