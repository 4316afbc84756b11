# Lints box/tent on a host with no Node: the build fails if the lint does. From the top of the
# repository:
#   docker build -f images/tent-lint.Dockerfile .
ARG BASE=node:24-bookworm-slim
FROM ${BASE} AS lint

WORKDIR /opt/tent
COPY box/tent/package.json box/tent/package-lock.json ./
RUN npm ci --ignore-scripts && npm cache clean --force

COPY box/tent/tsconfig.json box/tent/.oxlintrc.json ./
COPY box/tent/src/ src/
RUN npm run lint
