"""An ordinal classifier for scikit-learn's pipelines and cross-validation."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.frames import as_frame, is_ordered
from cutpoints.data.predictors import level_places
from cutpoints.errors import DataError, listing, warn
from cutpoints.estimation.mode import PosteriorMode
from cutpoints.likelihood.links import Array

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "cutpoints.sklearn needs scikit-learn. Install it with: pip install 'cutpoints[sklearn]'"
    ) from error


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """An ordered logit or probit at the mode of its posterior under the default prior.

    The prior is weak and free of units, so the features need no scaling, and neither
    separation nor collinear features can stop a fit.

    Parameters
    ----------
    link
        "logit", "probit", "cloglog", "loglog" or "cauchit".
    levels
        The labels from lowest to highest. By default the order comes from an ordered
        categorical, numbers or a well-known scale; other labels are sorted, with a warning.

    Attributes
    ----------
    classes_
        The labels seen, sorted as scikit-learn's metrics assume. They are the columns of
        `predict_proba`.
    levels_
        The same labels from lowest to highest.
    coef_, cutpoints_
        P(label <= levels_[j]) = F(cutpoints_[j] - X @ coef_).
    """

    def __init__(self, link: str = "logit", levels: Any = None) -> None:
        self.link = link
        self.levels = levels

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to numeric features. A row of weight 2 counts as two rows."""
        features, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        weights = _check_sample_weight(sample_weight, features, ensure_non_negative=True)
        used = weights > 0
        classes, codes = np.unique(labels[used], return_inverse=True)
        if len(classes) < 2:
            raise DataError("y has only one class with any weight. A model needs at least two.")
        order = np.argsort(self._places(classes, y), kind="stable")
        self._rank = np.argsort(order)
        self._mode = PosteriorMode.find(features[used], self._rank[codes], weights[used], self.link)
        self.classes_, self.levels_ = classes, classes[order]
        self.coef_, self.cutpoints_ = self._mode.coef, self._mode.cutpoints
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each label's probability, with columns in the order of `classes_`."""
        return self._from_low_to_high(X)[:, self._rank]

    def predict(self, X: Any) -> Array:
        """Return the most probable label."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def predict_median(self, X: Any) -> Array:
        """Return the median label, which is on average the fewest levels from the truth."""
        median = (self._from_low_to_high(X).cumsum(axis=1) < 0.5).sum(axis=1)
        return self.levels_[median]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the checks' classes, which have no order
        return tags

    def _from_low_to_high(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._mode.probabilities(validate_data(self, X, dtype=np.float64, reset=False))

    def _places(self, classes: Array, y: Any) -> Array:
        """Return numbers that put the classes in order."""
        if self.levels is not None:
            return _declared_places(classes, self.levels)
        if isinstance(y, pd.Categorical | pd.Series) or hasattr(y, "to_pandas"):
            column = as_frame({"y": y})["y"]
            if is_ordered(column):
                return level_places(list(classes), column.cat.categories)
        if classes.dtype.kind in "OUS":
            with suppress(DataError):
                places = code_answers(pd.DataFrame({"y": classes}), ["y"]).codes["y"]
                if (places >= 0).all():
                    return places
            warn(
                f"The labels {listing(classes)} have no known order, so they were sorted. "
                "Give levels=, from lowest to highest."
            )
        return np.arange(len(classes))


def _declared_places(classes: Array, levels: Any) -> Array:
    if not pd.api.types.is_list_like(levels) or not pd.Index(list(levels)).is_unique:
        raise DataError("levels= takes a list of different labels, from lowest to highest.")
    levels = pd.Index(list(levels))
    places = level_places(classes.tolist(), levels)
    if (places >= 0).all():
        return places
    # cross_val_predict replaces each label by its place among the sorted labels.
    if classes.tolist() == list(range(len(levels))):
        return levels.argsort()
    raise DataError(
        f"y has {listing(classes[places < 0])}, which is not among the levels {listing(levels)}. "
        "Add it to them, or drop those rows."
    )
