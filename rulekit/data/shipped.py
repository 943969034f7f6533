"""Where the configs, data sets and published tables that come with rulekit are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout keeps them at its top level.
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
DATASETS = _ROOT / "datasets"
PUBLISHED = _ROOT / "published"
