import pandas as pd
import pytest

import affectlib as al


def test_no_landmark_stands_for_fewer_than_four_pictures():
    X = pd.DataFrame({"embedding__0": [*range(9), 900, 901, 902], "prior__valence": [2] * 9 + [7] * 3})
    assert al.average_landmarks(X).tolist() == [[4, 2]]
    with pytest.raises(ValueError, match="need 6 pictures"):
        al.average_landmarks(X[:5])
