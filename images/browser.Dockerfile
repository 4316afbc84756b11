# Browser boxes. From the top of the repository:
#   docker build -f images/browser.Dockerfile .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      chromium fonts-liberation fonts-noto-color-emoji python3 python3-venv \
 && rm -rf /var/lib/apt/lists/*

COPY box/browser/requirements.lock /opt/browser/
RUN python3 -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir -r /opt/browser/requirements.lock

COPY box/browser/ /opt/browser/
RUN /opt/venv/bin/python -m compileall -q /opt/browser

ENV PATH=/opt/venv/bin:$PATH PYTHONPATH=/opt
USER 65532:65532
