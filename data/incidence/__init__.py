"""The bundled incidences, installed as `sceneaware_metrics.bundled`."""
