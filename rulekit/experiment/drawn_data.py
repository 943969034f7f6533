"""The rows of a generated data set, which a run's seed is enough to draw again."""

from rulekit.data import Dataset, load_dataset
from rulekit.data.sources.generated import GENERATED
from rulekit.experiment.results import Results


def drawn_in_a_plane(results: Results) -> Dataset | None:
    """The run's one data set, if it is generated, has two features and comes out as it did."""
    record, *others = results.manifest.datasets
    if others or record.name not in GENERATED or record.features != 2 or not record.classes:
        return None
    dataset = load_dataset(record.name, seed=results.config.cv.seed)
    return dataset if dataset.content_hash == record.content_hash else None
