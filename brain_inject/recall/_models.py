"""The gate's linear models, and how their log odds combine. `docs/recall.md` explains them."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from brain_inject.errors import BrainInjectError
from brain_inject.recall._evidence import Evidence
from brain_inject.recall._pool import Column

Weights = Mapping[str, Mapping[str, float]]
"""For `meaning`, `words`, `project` and `work`: a weight for each feature read, and a `bias`."""

WEIGHTS_FILE = Path(__file__).with_name("gate.json")
WEIGHTS: Weights = json.loads(WEIGHTS_FILE.read_bytes())

_WORDS_ONLY_PENALTY = 1.8
"""Subtracted from the log odds of the `words` model."""
_PROJECT_PENALTY, _PROJECT_PENALTY_IN_TURN = 12, 50
"""Subtracted from an answer's log odds among a project's notes, all of which are on topic."""
_TRIGGER_BONUS = 10
"""Added for a trigger that fires where few can, since those few cannot make much noise."""
_PARAPHRASE = 0.4
"""The strength of a `when` phrase that is said in other words. It earns the whole bonus."""
_DOUBT = 0.25
"""From this `_project_share`, many triggers get no bonus."""
_FEW_FILES, _MANY_FILES = 8, 16
"""Between these numbers of files, a collection or its triggers come to count as a crowd."""
_MAX_LOG_ODDS = 50


def answer_and_need(evidence: Evidence, weights: Weights) -> tuple[Column, Column]:
    """Give the log odds that each passage answers what is said, and that the work needs it."""
    features, share = need_features(evidence, weights), _project_share(evidence, weights)
    if not evidence.asks:
        answer = np.full(len(share), -_MAX_LOG_ODDS, float)
    elif features["in_turn"][0]:
        answer = _topic_log_odds(evidence, weights) - _PROJECT_PENALTY_IN_TURN * share
    else:
        answer = features["topic"] - _PROJECT_PENALTY * share
    crowding = np.minimum(share / _DOUBT, 1) * _crowd(evidence.files_with_triggers)
    return answer, _need_log_odds(features, weights["work"], crowding)


def need_features(evidence: Evidence, weights: Weights) -> dict[str, Column]:
    """Give what the `work` model reads: the measurements, and at a prompt the `topic`."""
    in_turn = evidence.features["in_turn"]
    topic = in_turn * 0 if in_turn[0] else _topic_log_odds(evidence, weights)
    return evidence.features | {"topic": topic}


def _need_log_odds(
    features: Mapping[str, Column], model: Mapping[str, float], crowding: Column
) -> Column:
    phrase = np.minimum(features["when"] / _PARAPHRASE, 1)
    fired = np.max([phrase, features["commands"], features["paths"], features["errors"]], axis=0)
    log_odds = _linear(features, model) + _TRIGGER_BONUS * (1 - crowding) * fired
    # These are too rare for a fit to weigh them as they deserve.
    is_plain = (features["warns"] > 0) | (features["errors"] == 1)
    return np.asarray(np.clip(log_odds, np.where(is_plain, 0, -_MAX_LOG_ODDS), _MAX_LOG_ODDS))


def _topic_log_odds(evidence: Evidence, weights: Weights) -> Column:
    """Give log odds by meaning, or without vectors by words. An exact match gets the higher."""
    by_meaning = _linear(evidence.features, weights["meaning"])
    by_words = _linear(evidence.features, weights["words"]) - _WORDS_ONLY_PENALTY
    either = np.where(evidence.exact, np.maximum(by_meaning, by_words), by_meaning)
    return np.minimum(np.where(np.isnan(evidence.similarity), by_words, either), _MAX_LOG_ODDS)


def _project_share(evidence: Evidence, weights: Weights) -> Column:
    """Say, from 0 to 1, how surely each passage is among notes on the very project at hand."""
    surely = (1 + np.tanh(_linear(evidence.features, weights["project"]))) / 2
    return np.asarray(surely * _crowd(evidence.features["sampled"]))


def _crowd(files: Column | int) -> Column:
    return np.asarray(np.interp(files, (_FEW_FILES, _MANY_FILES), (0, 1)))


def _linear(features: Mapping[str, Column], model: Mapping[str, float]) -> Column:
    if unknown := model.keys() - features.keys() - {"bias"}:
        raise BrainInjectError(f"{WEIGHTS_FILE.name} names no known feature: {min(unknown)!r}")
    weighted = (weight * features[name] for name, weight in model.items() if name != "bias")
    return np.asarray(sum(weighted, model["bias"]))
