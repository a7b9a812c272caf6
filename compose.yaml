# Needs API_KEY and MONGO_PASSWORD in .env. See docs/operations.md.
# A setting with no value here is passed on from the environment or .env, if it is there.
name: breeze

x-service: &service
  build: .
  restart: unless-stopped
  # As process 1, a command that has set no handler would ignore SIGTERM.
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than SHUTDOWN_GRACE_SECONDS, so that running replies finish.
  stop_grace_period: 75s

x-settings: &settings
  API_KEY: ${API_KEY:?set API_KEY in .env to the output of openssl rand -hex 24}
  LOG_LEVEL:
  SHUTDOWN_GRACE_SECONDS:
  TOKENS_PER_DAY:

x-models: &models
  OLLAMA_BASE_URL: http://ollama:11434/v1
  MODEL_DEFAULT:
  MODEL_THINKING:
  MODEL_EVIDENCE:
  MODEL_GENUI:
  MODEL_VISION:
  MODEL_ACQUIRE:
  MODEL_SUMMARIZE:
  MODEL_EMBED:
  MODEL_SERVER_API_KEY:
  MODEL_CONTEXT_LENGTH:
  ALLOWED_MODELS:
  UI_MODEL_BASE_URL:

x-check: &check
  interval: 15s
  timeout: 10s
  start_period: 60s

services:
  gateway:
    <<: *service
    command: [gateway]
    environment:
      <<: *settings
      GATEWAY_LISTEN: 0.0.0.0:8000
      ORCHESTRATOR_TARGETS: orchestrators:50051
      STORE_TARGET: store:50052
      RATE_LIMIT_COMPLETION:
      RATE_LIMIT_SUMMARIZE:
      RATE_LIMIT_EMBEDDINGS:
      RATE_LIMIT_STORAGE:
    ports: ["${GATEWAY_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, breeze, health, gateway]
    depends_on: [orchestrator, store]

  orchestrator:
    <<: *service
    command: [orchestrator]
    environment:
      <<: [*settings, *models]
      ORCHESTRATOR_LISTEN: 0.0.0.0:50051
      METRICS_LISTEN: 0.0.0.0:9101
      STORE_TARGET: store:50052
      SYSTEM_PROMPT:
      DEFAULT_GENUI:
      READ_AHEAD:
      ACQUIRE_MAX_TOKENS:
      MCP_CONFIG:
      MAX_TOOL_STEPS:
      TOOL_TIMEOUT_SECONDS:
      MAX_READING_STEPS:
      MAX_REPLY_TOKENS:
      MAX_CONCURRENT_TURNS:
      MAX_QUEUED_TURNS:
      OLLAMA_NUM_PARALLEL:
      UI_MODEL_API_KEY:
      UI_MODEL_CONTEXT_LENGTH:
      TAVILY_API_KEY:
      TAVILY_BASE_URL:
      SEARXNG_URL:
      SEARCH_PROVIDERS:
      SEARCH_READ_PAGES:
      FETCH_ALLOWED_NETWORKS:
      WEB_PROXY:
      WEB_PROXY_BYPASS:
      LANGFUSE_PUBLIC_KEY:
      LANGFUSE_SECRET_KEY:
      LANGFUSE_BASE_URL:
    networks:
      default:
        # Every orchestrator has this name, so the gateway finds one that is added.
        aliases: [orchestrators]
    healthcheck:
      <<: *check
      test: [CMD, breeze, health, orchestrator]
    depends_on:
      ollama: {condition: service_healthy}
      store: {condition: service_started}
      models: {condition: service_completed_successfully}

  # Gets one model if there is none. For all: docker compose run --rm --no-deps models models pull
  models:
    <<: *service
    command: [models, pull, --first]
    environment: *models
    restart: "no"
    read_only: false
    depends_on:
      ollama: {condition: service_healthy}

  ollama:
    image: ollama/ollama:0.35.1
    command: [serve]
    restart: unless-stopped
    environment:
      OLLAMA_HOST: 0.0.0.0:11434
      OLLAMA_NO_CLOUD: "1"
      # An Ollama that starts would delete what another, on the same volume, is downloading.
      OLLAMA_NOPRUNE: "1"
      # Ollama's own defaults suit one model. See "Sizing" in docs/operations.md.
      OLLAMA_CONTEXT_LENGTH: ${OLLAMA_CONTEXT_LENGTH:-8192}
      OLLAMA_MAX_LOADED_MODELS: ${OLLAMA_MAX_LOADED_MODELS:-5}
      LLAMA_ARG_CACHE_RAM: ${LLAMA_ARG_CACHE_RAM:-2048}
      OLLAMA_NUM_PARALLEL:
    volumes: ["ollama:/root/.ollama"]
    healthcheck:
      <<: *check
      test: [CMD, ollama, list]

  store:
    <<: *service
    command: [store]
    environment:
      <<: *settings
      STORE_LISTEN: 0.0.0.0:50052
      METRICS_LISTEN: 0.0.0.0:9102
      MONGO_URI: mongodb://breeze:${MONGO_PASSWORD:-}@mongodb:27017/breeze?authSource=admin
      STORAGE_PER_USER_MB:
      RETENTION_DAYS:
    networks: [default, database]
    healthcheck:
      <<: *check
      test: [CMD, breeze, health, store]
    depends_on:
      mongodb: {condition: service_healthy}

  # The chat site: docker compose --profile web up -d
  web:
    <<: *service
    build: examples/nextjs
    profiles: [web]
    stop_grace_period: 10s
    environment:
      BREEZE_URL: http://gateway:8000
      BREEZE_API_KEY: ${BREEZE_API_KEY:-${API_KEY:-}}
      BREEZE_PUBLIC_URL: ${BREEZE_PUBLIC_URL:-http://127.0.0.1:8000}
      NEXTAUTH_URL: ${NEXTAUTH_URL:-http://127.0.0.1:3000}
      NEXTAUTH_SECRET:
      SIGNUP:
      OIDC_ISSUER:
      OIDC_CLIENT_ID:
      OIDC_CLIENT_SECRET:
      OIDC_NAME:
      OIDC_DOMAINS:
    ports: ["${WEB_PUBLISH:-127.0.0.1:3000}:3000"]
    depends_on: [gateway]

  mongodb:
    image: mongo:7.0
    command: [mongod, --auth, --quiet, --wiredTigerCacheSizeGB, "1"]
    restart: unless-stopped
    environment:
      MONGO_INITDB_ROOT_USERNAME: breeze
      MONGO_INITDB_ROOT_PASSWORD: ${MONGO_PASSWORD:?set MONGO_PASSWORD in .env to the output of openssl rand -hex 24}
    volumes: ["mongodb:/data/db"]
    networks: [database]
    healthcheck:
      <<: *check
      test: [CMD, mongosh, --quiet, --host, mongodb, --eval, "db.runCommand({ping: 1})"]

networks:
  database:
    internal: true

volumes:
  mongodb:
  ollama:
