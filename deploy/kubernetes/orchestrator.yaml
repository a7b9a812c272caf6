# Headless: the name stands for every pod's address, and gateways choose among them.
apiVersion: v1
kind: Service
metadata: {name: orchestrators}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: orchestrator}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orchestrator}
spec:
  # One per GPU.
  replicas: 2
  serviceName: orchestrators
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: orchestrator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: orchestrator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 80
      initContainers:
        # As a sidecar, it starts before the orchestrator and stops after that has drained.
        - name: ollama
          image: ollama/ollama:0.35.1
          restartPolicy: Always
          args: [serve]
          envFrom: [{configMapRef: {name: breeze}}]
          env:
            - {name: OLLAMA_HOST, value: "127.0.0.1:11434"}
            - {name: OLLAMA_NO_CLOUD, value: "1"}
          startupProbe: {exec: {command: [ollama, list]}, periodSeconds: 2, failureThreshold: 60}
          resources: {limits: {nvidia.com/gpu: 1}}
          volumeMounts: [{name: models, mountPath: /root/.ollama}]
        # Without --first, it pulls the model of every role.
        - name: models
          image: breeze-chat
          args: [models, pull, --first]
          envFrom: [{configMapRef: {name: breeze}}]
          env:
            - {name: OLLAMA_BASE_URL, value: "http://127.0.0.1:11434/v1"}
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
      containers:
        - name: orchestrator
          image: breeze-chat
          args: [orchestrator]
          envFrom:
            - configMapRef: {name: breeze}
            # For TAVILY_API_KEY, UI_MODEL_API_KEY and Langfuse's keys.
            - secretRef: {name: breeze-providers, optional: true}
          env:
            - {name: API_KEY, valueFrom: {secretKeyRef: {name: breeze, key: API_KEY}}}
            - {name: ORCHESTRATOR_LISTEN, value: "0.0.0.0:50051"}
            - {name: METRICS_LISTEN, value: "0.0.0.0:9101"}
            - {name: OLLAMA_BASE_URL, value: "http://127.0.0.1:11434/v1"}
            - {name: STORE_TARGET, value: "store:50052"}
          ports: [{name: grpc, containerPort: 50051}, {name: metrics, containerPort: 9101}]
          readinessProbe: {grpc: {port: 50051}}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: models}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 40Gi}}
