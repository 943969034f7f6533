import json

import jsonschema
import pytest
import yaml

from rulekit.data import shipped
from scripts.config_schema import PATH, config_schema


@pytest.fixture(scope="module", params=["in docs", "from the code"])
def validator(request):
    schema = json.loads(PATH.read_text("utf-8")) if request.param == "in docs" else config_schema()
    return jsonschema.Draft202012Validator(schema)


def test_the_schema_in_docs_has_every_key():
    def keys(schema):
        sections = {"": schema} | schema["$defs"]
        return {name: list(section["properties"]) for name, section in sections.items()}

    assert keys(json.loads(PATH.read_text("utf-8"))) == keys(config_schema())


def test_every_shipped_config_meets_it(validator):
    configs = [yaml.safe_load(path.read_bytes()) for path in shipped.CONFIGS.glob("*.yaml")]

    assert len(configs) >= 6
    assert [error.message for config in configs for error in validator.iter_errors(config)] == []


@pytest.mark.parametrize(
    "change",
    [{"contrl": "knn"}, {"cv": {"folds": 1}}, {"methods": [{"name": "x"}]}, {"keep": ["all"]}],
)
def test_a_mistake_does_not(validator, change):
    config = {"datasets": ["iris"], "methods": ["knn"]}

    assert validator.is_valid(config)
    assert not validator.is_valid(config | change)
