FROM node:24-bookworm AS package
WORKDIR /source
COPY . .
RUN npm ci && npm pack

# The full image, because agents expect git, curl and a compiler in their shell.
FROM node:24-bookworm
# For callers with sandbox access.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap socat && rm -rf /var/lib/apt/lists/*
RUN mkdir /app /data && chown node:node /app /data
USER node
WORKDIR /app
COPY --from=package /source/dsh-a2a-node-*.tgz plugin.tgz
RUN npm install ./plugin.tgz && npx dsh-a2a-node start --install-only

ENV DSH_HOME=/data/dsh-home A2A_NODE_HOST=0.0.0.0 A2A_NODE_PORT=3081
# dsh's home, and the agents' workspaces beside it.
VOLUME /data
EXPOSE 3081
HEALTHCHECK --start-period=30s CMD curl --fail --silent "http://127.0.0.1:$A2A_NODE_PORT/healthz"
# Not through npx, which would keep SIGTERM from the node. dsh's UI has no login, so it stays off.
CMD ["node_modules/.bin/dsh-a2a-node", "start", "--no-ui"]
