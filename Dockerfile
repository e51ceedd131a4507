# Debian, not Alpine: the CEL library has no wheels for musl.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY approvals approvals
COPY audit audit
COPY gateway gateway
COPY templates templates
RUN python -m venv /opt/counterseal \
    && /opt/counterseal/bin/pip install --no-cache-dir -c constraints.txt '.[otel]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin counterseal \
    && install -d -o counterseal -g counterseal -m 700 /data
COPY --from=build /opt/counterseal /opt/counterseal
ENV PATH=/opt/counterseal/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    COUNTERSEAL_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["counterseal"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
