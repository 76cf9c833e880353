"""An ordinal classifier for scikit-learn's pipelines and cross-validation."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from cutpoints.choices import Link
from cutpoints.data.answers import code_answers
from cutpoints.data.frames import as_frame, is_ordered
from cutpoints.data.predictors import level_places
from cutpoints.errors import DataError, listing, warn
from cutpoints.fitting.posterior_mode import MAPEstimate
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
        Ensembles hide labels in words from their members, so give `levels` there.

    Attributes
    ----------
    classes_
        The labels seen, sorted as scikit-learn's metrics assume. They are the columns of
        `predict_proba`.
    levels_
        The same labels from lowest to highest.
    coef_, cutpoints_
        P(label <= levels_[j]) = F(cutpoints_[j] - X @ coef_).

    Examples
    --------
    >>> from cutpoints.sklearn import OrdinalClassifier
    >>> classifier = OrdinalClassifier(link="probit")
    """

    def __init__(self, link: Link = "logit", levels: Any = None) -> None:
        self.link = link
        self.levels = levels

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to numeric features. A row of weight 2 counts as two rows.

        Parameters
        ----------
        X, y
            The features, and the label of each row.
        sample_weight
            A weight for each row.

        Returns
        -------
        OrdinalClassifier
            Itself.

        Examples
        --------
        >>> OrdinalClassifier().fit(survey[["age"]], survey["answer"]).levels_
        array([1, 2, 3, 4])
        """
        features, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        weights = _check_sample_weight(sample_weight, features, ensure_non_negative=True)
        used = weights > 0
        classes, codes = np.unique(labels[used], return_inverse=True)
        if len(classes) < 2:
            raise DataError("y has only one class with any weight. A model needs at least two.")
        order = np.argsort(self._places(classes, labels, y), kind="stable")
        if self.levels is None and _may_be_renumbered(y, classes):
            _check_order(features[used], codes, weights[used])
        self._rank = np.argsort(order)
        self._mode = MAPEstimate.find(features[used], self._rank[codes], weights[used], self.link)
        self.classes_, self.levels_ = classes, classes[order]
        self.coef_, self.cutpoints_ = self._mode.coef, self._mode.cutpoints
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each label's probability, with columns in the order of `classes_`.

        Parameters
        ----------
        X
            The features.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> classifier = OrdinalClassifier().fit(survey[["age"]], survey["answer"])
        >>> classifier.predict_proba(survey[["age"]]).shape
        (600, 4)
        """
        return self._from_low_to_high(X)[:, self._rank]

    def predict(self, X: Any) -> Array:
        """Return the most probable label.

        Parameters
        ----------
        X
            The features.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> classifier = OrdinalClassifier().fit(survey[["age"]], survey["answer"])
        >>> classifier.predict(survey[["age"]]).shape
        (600,)
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def predict_median(self, X: Any) -> Array:
        """Return the median label, which is on average the fewest levels from the truth.

        Parameters
        ----------
        X
            The features.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> classifier = OrdinalClassifier().fit(survey[["age"]], survey["answer"])
        >>> classifier.predict_median(survey[["age"]]).shape
        (600,)
        """
        median = (self._from_low_to_high(X).cumsum(axis=1) < 0.5).sum(axis=1)
        return self.levels_[median]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the checks' classes, which have no order
        return tags

    def _from_low_to_high(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._mode.probabilities(validate_data(self, X, dtype=np.float64, reset=False))

    def _places(self, classes: Array, labels: Array, y: Any) -> Array:
        """Return numbers that put the classes in order."""
        if self.levels is not None:
            every = np.unique(labels)  # Bagging gives the rows that it leaves out no weight.
            return _declared_places(classes, self.levels, every)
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


def _declared_places(classes: Array, levels: Any, every: Array) -> Array:
    if not pd.api.types.is_list_like(levels) or not pd.Index(list(levels)).is_unique:
        raise DataError("levels= takes a list of different labels, from lowest to highest.")
    levels = pd.Index(list(levels))
    places = level_places(classes.tolist(), levels)
    if (places >= 0).all():
        return places
    advice = "Add it to them, or drop those rows."
    # Ensembles and cross_val_predict replace each label by its place among the sorted labels.
    if every.dtype.kind in "iu" and every[0] >= 0:
        if every.tolist() == list(range(len(levels))) or (
            every[-1] == len(levels) - 1 and levels.inferred_type == "string"
        ):
            return levels.argsort()[classes]
        advice += " If scikit-learn has numbered the labels, list only the levels that y has."
    raise DataError(
        f"y has {listing(classes[places < 0])}, which is not among the levels {listing(levels)}. "
        + advice
    )


def _may_be_renumbered(y: Any, classes: Array) -> bool:
    """Say whether labels look as scikit-learn's ensembles hand them on: 0, 1, 2 in an array."""
    numbered = isinstance(y, np.ndarray) and y.dtype.kind in "iu" and classes[0] == 0
    return numbered and len(classes) > 2


def _check_order(features: Array, codes: Array, weights: Array) -> None:
    """Warn if the features put the classes in another order than their numbers do.

    The statistic is the sum of squares by which the class means on Fisher's first discriminant
    miss a monotone sequence. By chance alone its root seldom passes √p + √(k − 1).
    """
    weights = weights * weights.sum() / (weights @ weights)  # They sum to the effective size.
    centred = features - np.average(features, axis=0, weights=weights)
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    variances, axes = np.linalg.eigh(centred.T * weights @ centred / weights.sum())
    if not (varies := variances > 1e-10 * variances[-1]).any():
        return
    sizes = np.bincount(codes, weights)
    sums = np.array([np.bincount(codes, weights * column) for column in centred.T]).T
    whitened = sums @ (axes[:, varies] / np.sqrt(variances[varies])) / np.sqrt(sizes)[:, None]
    left, singular, _ = np.linalg.svd(whitened, full_matrices=False)
    means = singular[0] * left[:, 0] / np.sqrt(sizes)
    miss = min(
        sizes @ (means - isotonic_regression(means, weights=sizes, increasing=up).x) ** 2
        for up in (True, False)
    )
    if np.sqrt(miss) > np.sqrt(varies.sum()) + np.sqrt(len(sizes) - 1) + 1:
        warn(
            "The features put the labels in another order than their numbers do. Voting, Bagging, "
            "Stacking and cross_val_predict number labels alphabetically before this classifier "
            "sees them, which loses their order. Give levels=, from lowest to highest."
        )
