"""OpenTelemetry, if COUNTERSEAL_OTEL_ENDPOINT names a collector."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured


def start(role: str) -> None:
    """Spans come from the MCP endpoint and the worker. Django's would record query strings."""
    if not (endpoint := settings.OBSERVABILITY.otel_endpoint):
        return
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise ImproperlyConfigured("COUNTERSEAL_OTEL_ENDPOINT needs the `otel` extra.") from None
    provider = TracerProvider(resource=Resource.create({"service.name": f"counterseal-{role}"}))
    exporter = OTLPSpanExporter(f"{endpoint.rstrip('/')}/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
