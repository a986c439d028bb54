{{/*
The objects are in generated/, as `cargo xtask generate` wrote them. The templates choose among them, and lay the
values over them.
*/}}

{{/* The text of the Configuration, as the pods get it. */}}
{{- define "kuota.configText" -}}
{{- $text := .Values.managerConfig.controllerManagerConfigYaml -}}
{{- $config := fromYaml $text -}}
{{- with $config.Error }}{{ fail (print "managerConfig.controllerManagerConfigYaml: " .) }}{{ end -}}
{{- $certificates := $config.internalCertManagement | default dict -}}
{{- if and .Values.enableCertManager (ne (toString $certificates.enable) "false") -}}
  {{- if $certificates.enable }}{{ fail "enableCertManager needs internalCertManagement.enable to be false or unset" }}{{ end -}}
  {{- toYaml (set $config "internalCertManagement" (set $certificates "enable" false)) -}}
{{- else -}}
  {{- $text -}}
{{- end -}}
{{- end -}}

{{/* As JSON, what the objects depend on in the Configuration, with its defaults. */}}
{{- define "kuota.settings" -}}
{{- $config := include "kuota.configText" . | fromYaml -}}
{{- $namespace := .Release.Namespace -}}
{{- if ne (toString ($config.namespace | default $namespace)) $namespace -}}
  {{- fail (printf "the Configuration names the namespace %v, but the release is in %s" $config.namespace $namespace) -}}
{{- end -}}
{{- $certificates := $config.internalCertManagement | default dict -}}
{{- $election := $config.leaderElection | default dict -}}
{{- $integrations := $config.integrations | default dict -}}

{{- /* The enabled kinds: jobs as they are listed, then pods, then what is queued through its pods. */ -}}
{{- $all := (.Files.Get "generated/kinds.json" | mustFromJson).items -}}
{{- $byName := dict -}}
{{- range $all }}{{ $_ := set $byName .framework . }}{{ end -}}
{{- $listed := $integrations.frameworks | default (list "batch/job") | uniq -}}
{{- $kinds := list -}}
{{- $needsPods := false -}}
{{- range $listed -}}
  {{- $kind := get $byName (toString .) -}}
  {{- if not $kind }}{{ fail (printf "integrations.frameworks: %q is none of %s" (toString .) (keys $byName | sortAlpha | join ", ")) }}{{ end -}}
  {{- if $kind.isJob }}{{ $kinds = append $kinds $kind }}{{ end -}}
  {{- $needsPods = or $needsPods $kind.needsPods -}}
{{- end -}}
{{- range $all -}}
  {{- if and (not .isJob) (or (has .framework $listed) (and $needsPods (eq .framework "pod"))) }}{{ $kinds = append $kinds . }}{{ end -}}
{{- end -}}
{{- $frameworks := list -}}
{{- range $kinds }}{{ $frameworks = append $frameworks .framework }}{{ end -}}

{{- $external := list -}}
{{- range $integrations.externalFrameworks | default list | uniq -}}
  {{- if not (regexMatch `^[^.]+\.[^.]+\.` (toString .)) }}{{ fail (printf "integrations.externalFrameworks: %q must be Kind.version.group" (toString .)) }}{{ end -}}
  {{- $it := splitn "." 3 . -}}
  {{- $external = append $external (dict "kind" $it._0 "version" $it._1 "group" $it._2 "apiVersion" (printf "%s/%s" $it._2 $it._1 | trimPrefix "/")) -}}
{{- end -}}
{{- $sent := list -}}
{{- range ($config.multiKueue).externalFrameworks | default list -}}
  {{- $it := splitn "." 3 .name -}}
  {{- $sent = append $sent (dict "kind" $it._0 "group" ($it._2 | default "")) -}}
{{- end -}}

{{- dict "config" $config "kinds" $kinds "frameworks" $frameworks "external" $external "sent" $sent
  "selfManaged" (ne (toString $certificates.enable) "false")
  "elects" (ne (toString $election.leaderElect) "false")
  "names" (dict
    "$NAMESPACE" $namespace
    "$LEASE_OBJECT" ($election.resourceName | default "c1f6bfd2.kueue.x-k8s.io")
    "$LEASE_NAMESPACE" ($election.resourceNamespace | default $namespace)
    "$WEBHOOK_SERVICE" ($certificates.webhookServiceName | default "kueue-webhook-service")
    "$WEBHOOK_SECRET" ($certificates.webhookSecretName | default "kueue-webhook-server-cert")
    "$CLUSTER_DOMAIN" .Values.kubernetesClusterDomain
    "$PROMETHEUS_NAMESPACE" .Values.metrics.prometheusNamespace)
  | toJson -}}
{{- end -}}

{{/* Takes (list $ NAME). Gives the text of that generated file, with this release's names in it. */}}
{{- define "kuota.part" -}}
{{- $root := first . -}}
{{- $text := $root.Files.Get (printf "generated/%s.json" (last .)) -}}
{{- range $placeholder, $name := (include "kuota.settings" $root | mustFromJson).names -}}
  {{- $text = replace $placeholder (toString $name | toJson | trimAll "\"") $text -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* As JSON, the labels of a selector that the Deployment has to keep, if any. */}}
{{- define "kuota.keptSelector" -}}
{{- $stored := lookup "apps/v1" "Deployment" .Release.Namespace "kueue-controller-manager" -}}
{{- .Values.controllerManager.selectorLabels | default (dig "spec" "selector" "matchLabels" dict $stored) | toJson -}}
{{- end -}}

{{/* Takes (list KEPT-SELECTOR LABELS). The pods carry the kept labels, so whatever selects them has to agree. */}}
{{- define "kuota.followSelector" -}}
{{- range $key, $value := first . -}}
  {{- if hasKey (last $) $key }}{{ $_ := set (last $) $key $value }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list SERVICE-VALUES REFERENCE). Points the reference at the Service's first port. */}}
{{- define "kuota.callPort" -}}
{{- with (first .).ports -}}
  {{- $port := int (first .).port -}}
  {{- if ne $port 443 }}{{ $_ := set (last $) "port" $port }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list $ OBJECT CERTIFICATE). Has cert-manager keep the object's CA bundles. */}}
{{- define "kuota.injectCA" -}}
{{- $root := first . -}}
{{- if $root.Values.enableCertManager -}}
  {{- $annotation := dict "cert-manager.io/inject-ca-from" (printf "%s/%s" $root.Release.Namespace (last .)) -}}
  {{- $_ := merge (index . 1).metadata (dict "annotations" $annotation) -}}
{{- end -}}
{{- end -}}

{{/* Takes (list TARGET SOURCE KEY...). Copies each of those values that is not empty. */}}
{{- define "kuota.copy" -}}
{{- range $key := slice . 2 -}}
  {{- with get (index $ 1) $key }}{{ $_ := set (first $) $key . }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "kuota.documents" -}}
{{- range . }}
---
{{ toYaml . }}
{{- end }}
{{- end -}}
