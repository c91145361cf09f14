apiVersion: apps/v1
kind: Deployment
metadata:
  name: maxmargin-worker
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: maxmargin
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: maxmargin
          args: [worker]
          envFrom:
            - configMapRef: {name: maxmargin}
            - secretRef: {name: maxmargin}
          env:
            # The service makes its home private, so it must own that folder.
            - {name: MAXMARGIN_HOME, value: /data/home}
          # A worker touches this file every ten seconds, also while the database is down.
          livenessProbe:
            exec:
              command: [sh, -c, 'test -n "$(find "$MAXMARGIN_HOME/worker.alive" -mmin -2)"']
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: "4", memory: 8Gi, ephemeral-storage: 1Gi}
            limits: {cpu: "4", memory: 8Gi, ephemeral-storage: 20Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
