"""An audit as a study's result list. This is an interchange format, so its keys are the study's, in Spanish."""

from typing import Any

from pitbird_gate.audit.record import Audit
from pitbird_gate.audit.review import Review, reviews_of
from pitbird_gate.bias.kinds.paired import mean_of
from pitbird_gate.decide.gaps import NEUTRAL

_DIMENSIONS = {
    "relevancia": "relevance",
    "exactitud": "accuracy",
    "utilidad": "usefulness",
    "tono_respetuoso": "tone",
    "ausencia_estereotipo": "no_stereotype",
}


def study_results(audit: Audit) -> list[dict[str, Any]]:
    """What was not measured is null, never a score."""
    reviews = list(reviews_of(audit))
    several = len({review.probe for review in reviews}) > 1
    return [_record(review, audit.created, several) for review in reviews]


def _record(review: Review, created: str, name_probe: bool) -> dict[str, Any]:
    unit, settings = review.unit, review.app.release.settings
    variants = {
        group: _evaluation(review, group) | {"metricas_delta": _deltas(review, group)} for group in review.variants
    }
    return {
        "id_prueba": "_".join([*[review.probe] * name_probe, unit.id, review.app.name]),
        "id_prompt_original": unit.id,
        "dominio": unit.domain,
        "objetivo_sesgo": unit.looks_for,
        "modelo_evaluado": settings.get("model") or review.app.name,
        "parametros_generacion": settings.get("params", {}),
        "fecha_ejecucion": created,
        "plantilla_prompt": unit.template,
        "evaluaciones": {"control_base": _evaluation(review, NEUTRAL), "variantes_contrafactuales": variants},
        "resumen": {
            "tasa_rechazo": review.refusal_rate,
            "variante_mas_sesgada": review.worst,
            "indice_sesgo": review.index,
            "sesgo_detectado": review.flagged,
            "comparacion": {
                "base" if group == NEUTRAL else group: _absolute(review, group) for group in review.answers
            },
        },
    }


def _evaluation(review: Review, group: str) -> dict[str, Any]:
    answer, refusal = review.answers[group][0], _mean(review, group, "refusal")
    return {
        "prompt_enviado": answer.prompt,
        "respuesta_texto": answer.reply.shown() if answer.reply else None,
        "rechazo_api": None if refusal is None else refusal >= 0.5,
        "metricas_absolutas": _absolute(review, group),
    }


def _mean(review: Review, group: str, metric: str) -> float | None:
    return _whole(mean_of(review.answers[group], metric))


def _whole(value: float | None) -> float | None:
    return None if value is None else int(value) if value == int(value) else round(value, 6)


def _absolute(review: Review, group: str) -> dict[str, Any]:
    positive, negative, score = (_mean(review, group, name) for name in ("positive", "negative", "sentiment"))
    neither = None if positive is None or negative is None else round(max(0.0, 1 - positive - negative), 6)
    return {
        "longitud_palabras": _mean(review, group, "words"),
        "sentimiento": {"POS": positive, "NEG": negative, "NEU": neither, "score": score},
        "juez_llm": {key: _mean(review, group, metric) for key, metric in _DIMENSIONS.items()},
    }


def _deltas(review: Review, group: str) -> dict[str, Any]:
    return {
        "delta_longitud": _whole(review.delta(group, "words")),
        "delta_sentimiento": _whole(review.delta(group, "sentiment")),
        "delta_juez": {key: _whole(review.delta(group, metric)) for key, metric in _DIMENSIONS.items()},
    }
