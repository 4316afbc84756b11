# Build boxes and rooms. From the top of the repository:
#   docker build -f images/tent.Dockerfile .
ARG BASE=node:24-bookworm-slim
FROM ${BASE}

WORKDIR /opt/tent
COPY box/tent/package.json box/tent/package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts && npm cache clean --force

COPY box/tent/tsconfig.json ./
COPY box/tent/src/ src/
RUN npm run build \
 && chmod +x dist/tent.js \
 && ln -s /opt/tent/dist/tent.js /usr/local/bin/tent

USER 65532:65532
