{{/* Takes (list $ SETTINGS KEPT-SELECTOR DEPLOYMENT), and changes the Deployment. */}}
{{- define "kuota.deployment" -}}
{{- $root := first . -}}
{{- $settings := index . 1 -}}
{{- $deployment := last . -}}
{{- $values := $root.Values.controllerManager -}}
{{- $spec := $deployment.spec -}}
{{- $pod := $spec.template -}}

{{- $_ := set $spec "replicas" $values.replicas -}}
{{- if not $settings.elects -}}
  {{- if gt (int $values.replicas) 1 }}{{ fail "controllerManager.replicas: several need leaderElection.leaderElect, or each would admit" }}{{ end -}}
  {{- $_ := set $spec "strategy" (dict "type" "Recreate") -}}
{{- end -}}
{{- include "kuota.copy" (list $spec $values "strategy") -}}

{{- with index . 2 -}}
  {{- $apart := first $pod.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution -}}
  {{- include "kuota.followSelector" (list . $apart.podAffinityTerm.labelSelector.matchLabels) -}}
  {{- $_ := set $spec.selector "matchLabels" . -}}
  {{- $_ := mergeOverwrite $pod.metadata.labels . -}}
{{- end -}}
{{- $_ := merge $pod.metadata.labels ($values.manager.podLabels | default dict) -}}
{{- $_ := set $pod.metadata.annotations "kuota.dev/config-checksum" (include "kuota.configText" $root | sha256sum) -}}
{{- $_ := merge $pod.metadata.annotations ($values.manager.podAnnotations | default dict) -}}

{{- include "kuota.copy" (list $pod.spec $values "affinity" "dnsPolicy" "hostNetwork" "imagePullSecrets" "nodeSelector" "tolerations" "topologySpreadConstraints") -}}
{{- include "kuota.copy" (list $pod.spec $values.manager "priorityClassName") -}}
{{- $_ := set $pod.spec "securityContext" ($values.manager.podSecurityContext | default dict) -}}
{{- if $root.Values.enableCertManager -}}
  {{- /* A pod that started before its Secrets were issued would go on serving the webhooks' certificate. */ -}}
  {{- range $pod.spec.volumes }}{{ with .secret }}{{ $_ := unset . "optional" }}{{ end }}{{ end -}}
{{- end -}}

{{- $container := first $pod.spec.containers -}}
{{- $_ := set $container "securityContext" ($values.manager.containerSecurityContext | default dict) -}}
{{- $_ := set $container "resources" ($values.manager.resources | default dict) -}}
{{- include "kuota.copy" (list $container $values.manager "env") -}}
{{- include "kuota.image" (list $root $container) -}}
{{- include "kuota.arguments" (list $root $container) -}}
{{- include "kuota.listeners" (list $values $settings.config $container) -}}
{{- $_ := set $container "volumeMounts" (concat $container.volumeMounts ($values.manager.extraVolumeMounts | default list)) -}}
{{- $_ := set $pod.spec "volumes" (concat $pod.spec.volumes ($values.extraVolumes | default list)) -}}
{{- end -}}

{{- define "kuota.image" -}}
{{- $root := first . -}}
{{- $image := $root.Values.controllerManager.manager.image -}}
{{- $repository := required "set controllerManager.manager.image.repository to the image that you have built and pushed" $image.repository -}}
{{- if hasSuffix "/kueue/kueue" $repository -}}
  {{- fail "controllerManager.manager.image names Kueue's image: set its repository and tag to Kuota's" -}}
{{- end -}}
{{- $version := ternary (print "@" $image.digest) (print ":" ($image.tag | default $root.Chart.AppVersion)) (not (empty $image.digest)) -}}
{{- $_ := set (last .) "image" (print $repository $version) -}}
{{- with $image.pullPolicy }}{{ $_ := set (last $) "imagePullPolicy" . }}{{ end -}}
{{- end -}}

{{- define "kuota.arguments" -}}
{{- $values := (first .).Values -}}
{{- $arguments := (last .).args -}}
{{- $gates := list -}}
{{- range $values.controllerManager.featureGates }}{{ $gates = append $gates (printf "%s=%t" .name .enabled) }}{{ end -}}
{{- with $gates }}{{ $arguments = append $arguments (print "--feature-gates=" (join "," .)) }}{{ end -}}
{{- if $values.kueueResource.enabled }}{{ $arguments = append $arguments "--kueue-resource" }}{{ end -}}
{{- $level := toString $values.controllerManager.manager.logLevel -}}
{{- if regexMatch "^[0-9]+$" $level -}}
  {{- $level = index (list "info" "info" "info" "debug" "debug" "trace") (int (min (int $level) 5)) -}}
{{- end -}}
{{- if ne $level "info" }}{{ $arguments = append $arguments (print "--log-level=" $level) }}{{ end -}}
{{- $_ := set (last .) "args" $arguments -}}
{{- end -}}

{{/* Ports, probes and the certificate's folder, which are the Configuration's to say. An address of "0" is off. */}}
{{- define "kuota.listeners" -}}
{{- $values := first . -}}
{{- $config := index . 1 -}}
{{- $container := last . -}}
{{- $health := $config.health | default dict -}}
{{- $addresses := dict
  "webhook-server" ($config.webhook).port
  "visibility" ($config.visibilityServer).bindPort
  "metrics" ($config.metrics).bindAddress
  "health" $health.healthProbeBindAddress -}}
{{- $ports := list -}}
{{- range $port := $container.ports -}}
  {{- $address := toString (get $addresses .name | default .containerPort) -}}
  {{- if ne $address "0" }}{{ $ports = append $ports (set $port "containerPort" (regexFind "[0-9]+$" $address | atoi)) }}{{ end -}}
{{- end -}}
{{- $_ := set $container "ports" $ports -}}
{{- range $probe, $path := dict "livenessProbe" $health.livenessEndpointName "readinessProbe" $health.readinessEndpointName -}}
  {{- if eq (toString $health.healthProbeBindAddress) "0" -}}
    {{- $_ := unset $container $probe -}}
  {{- else -}}
    {{- include "kuota.copy" (list (get $container $probe) (get $values $probe | default dict) "failureThreshold" "initialDelaySeconds" "periodSeconds" "successThreshold" "timeoutSeconds") -}}
    {{- with $path }}{{ $_ := set (get $container $probe).httpGet "path" (print "/" (trimPrefix "/" .)) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $mount := $container.volumeMounts -}}
  {{- if and (eq .name "cert") ($config.webhook).certDir }}{{ $_ := set $mount "mountPath" $config.webhook.certDir }}{{ end -}}
{{- end -}}
{{- end -}}
