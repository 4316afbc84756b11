# Build boxes and rooms. From the top of the repository:
#   docker build -f images/tent.Dockerfile .
ARG BASE=node:24-bookworm-slim
FROM ${BASE}

WORKDIR /opt/tent
COPY box/tent/package.json box/tent/package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts && npm cache clean --force

COPY box/tent/tsconfig.json box/tent/node-snapshot.sh ./
COPY box/tent/src/ src/
RUN sh node-snapshot.sh \
 && npm run build \
 && chmod +x dist/tent.js \
 && ln -s /opt/tent/dist/tent.js /usr/local/bin/tent \
 && install -d -o 65532 compiled

USER 65532:65532
# Node files its compile cache under the user's id. In a box it is read-only, like all the image.
RUN NODE_COMPILE_CACHE=compiled node --import vite dist/build.js
