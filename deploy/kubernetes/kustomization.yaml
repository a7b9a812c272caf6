# Needs a secret named breeze, with API_KEY and MONGO_PASSWORD. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, orchestrator.yaml, store.yaml, mongodb.yaml]
labels:
  - pairs: {app.kubernetes.io/name: breeze}
    includeSelectors: true
images:
  - {name: breeze-chat, newTag: 0.2.0}
configMapGenerator:
  # Settings for every service. An overlay adds to them with `behavior: merge`.
  - name: breeze
    literals:
      - LOG_LEVEL=info
      # Ollama's own defaults suit one model. See "Sizing" in docs/operations.md.
      - OLLAMA_CONTEXT_LENGTH=8192
      - OLLAMA_MAX_LOADED_MODELS=5
      - LLAMA_ARG_CACHE_RAM=2048
