# The orchestrator, as compose.yaml and kubernetes.yaml run it. From the top of the repository:
#   docker build -f images/orchestrator.Dockerfile .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends python3 python3-venv \
 && rm -rf /var/lib/apt/lists/*

# The lock holds the dev tools too, so it only says which version of each dependency to take.
WORKDIR /usr/src/tentbox
COPY pyproject.toml requirements.lock ./
RUN python3 -m venv /opt/venv \
 && python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
      <pyproject.toml >dependencies.txt \
 && /opt/venv/bin/pip install --no-cache-dir -r dependencies.txt -c requirements.lock

COPY README.md LICENSE ./
COPY box/ box/
COPY docs/*.md docs/
COPY images/ images/
COPY orchestrator/ orchestrator/
# A clone on Windows may have given the scripts CRLF.
RUN sed -i 's/\r$//' images/*.sh \
 && /opt/venv/bin/pip install --no-cache-dir --no-deps . \
 && install -m 755 images/in-container.sh /usr/local/bin/tentbox \
 && install -m 644 images/tentbox.toml /etc/tentbox.toml \
 && mkdir /app

ENV TENTBOX_HOME=/var/lib/tentbox
WORKDIR /
EXPOSE 8400
ENTRYPOINT ["tentbox"]
CMD ["serve"]
