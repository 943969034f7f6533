import numpy as np
import pytest

from rulekit.data.values import label


@pytest.mark.parametrize("whole", [0, 7, -3, 10**16])
def test_a_whole_number_has_one_label_whatever_its_type(whole):
    assert label(whole) == label(float(whole)) == label(np.float64(whole)) == str(whole)
