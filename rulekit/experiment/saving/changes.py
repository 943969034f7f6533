"""What sets a run apart from the one whose folder it updates."""

from collections.abc import Iterator, Mapping
from typing import Any

from rulekit.experiment.manifest import Manifest
from rulekit.wording import listed


def changes(old: Manifest, new: Manifest) -> list[str]:
    (old_data, old_methods, old_rest), (data, methods, rest) = _parts(old), _parts(new)
    found = [
        *_added_and_removed(old_data, data),
        *_added_and_removed(old_methods, methods),
        *_altered("the data of", old_data, data),
        *_altered("the settings of", old_methods, methods),
        *_altered("the code of", old.code, new.code),
        *_altered("the version of", old.versions, new.versions),
    ]
    return found + list(_altered("the key", old_rest, rest))


def _parts(manifest: Manifest) -> tuple[dict[str, Any], ...]:
    return (
        {dataset.name: dataset.content_hash for dataset in manifest.datasets},
        {str(method.name): method.model_dump(mode="json") for method in manifest.config.methods},
        manifest.config.model_dump(mode="json", exclude={"datasets", "methods"}),
    )


def _added_and_removed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for verb, these, those in (("added", new, old), ("removed", old, new)):
        if names := [name for name in these if name not in those]:
            yield f"{verb} {listed(names)}"


def _altered(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    if names := [name for name in new if name in old and old[name] != new[name]]:
        yield f"changed {subject} {listed(names)}"
