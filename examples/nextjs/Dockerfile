FROM node:22-bookworm-slim AS build
ENV NEXT_TELEMETRY_DISABLED=1 STANDALONE=1
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --no-audit --no-fund
COPY next.config.ts tsconfig.json ./
COPY src src
RUN npm run build

FROM node:22-bookworm-slim
ENV NEXT_TELEMETRY_DISABLED=1 NODE_ENV=production HOSTNAME=0.0.0.0 PORT=3000
WORKDIR /app
COPY --from=build /src/.next/standalone ./
COPY --from=build /src/.next/static .next/static
COPY start.sh ./
USER 1000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["node", "-e", "fetch('http://127.0.0.1:3000/icon.svg').then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["sh", "start.sh"]
