{{- range $key := list "nameOverride" "fullnameOverride" -}}
  {{- if ne (get $.Values $key | default "kueue") "kueue" }}{{ fail (print $key ": Kuota keeps the names that Kueue has by default") }}{{ end -}}
{{- end -}}
{{- $settings := include "kuota.settings" . | mustFromJson -}}
{{- $kept := include "kuota.keptSelector" . | mustFromJson -}}
{{- $services := dict "webhook-service" .Values.webhookService "visibility-service" .Values.visibilityService "metrics-service" .Values.metricsService -}}

{{- range $object := get (include "kuota.part" (list . "controller") | mustFromJson) (ternary "selfManaged" "fromFiles" $settings.selfManaged) -}}
  {{- $isWanted := true -}}

  {{- if eq .kind "Deployment" -}}
    {{- include "kuota.deployment" (list $ $settings $kept $object) -}}

  {{- else if eq .kind "ConfigMap" -}}
    {{- $_ := set .data "controller_manager_config.yaml" (include "kuota.configText" $) -}}

  {{- else if eq .kind "Service" -}}
    {{- $values := get $services (get .metadata.labels "app.kubernetes.io/component") -}}
    {{- $target := (first .spec.ports).targetPort -}}
    {{- include "kuota.copy" (list .spec $values "ports" "type") -}}
    {{- range .spec.ports }}{{ $_ := set . "targetPort" (.targetPort | default $target) }}{{ end -}}
    {{- include "kuota.followSelector" (list $kept .spec.selector) -}}
    {{- include "kuota.copy" (list .metadata $values "annotations") -}}
    {{- $_ := merge .metadata.labels ($values.labels | default dict) -}}
    {{- if ($values.ipDualStack).enabled -}}
      {{- $_ := set .spec "ipFamilyPolicy" "PreferDualStack" -}}
      {{- include "kuota.copy" (list .spec $values.ipDualStack "ipFamilies" "ipFamilyPolicy") -}}
    {{- end -}}

  {{- else if eq .kind "APIService" -}}
    {{- include "kuota.callPort" (list $.Values.visibilityService .spec.service) -}}
    {{- include "kuota.injectCA" (list $ $object "kueue-visibility-server-cert") -}}
    {{- if .spec.insecureSkipTLSVerify -}}
      {{- /* The API server refuses it beside a CA bundle. */ -}}
      {{- $bundle := lookup .apiVersion .kind "" .metadata.name | dig "spec" "caBundle" "" -}}
      {{- if or $.Values.enableCertManager $bundle }}{{ $_ := unset .spec "insecureSkipTLSVerify" }}{{ end -}}
    {{- end -}}

  {{- else if eq .kind "PodDisruptionBudget" -}}
    {{- $budget := $.Values.controllerManager.podDisruptionBudget -}}
    {{- $isWanted = $budget.enabled -}}
    {{- include "kuota.followSelector" (list $kept .spec.selector.matchLabels) -}}
    {{- if not (kindIs "invalid" $budget.minAvailable) -}}
      {{- $_ := set (unset .spec "maxUnavailable") "minAvailable" $budget.minAvailable -}}
    {{- end -}}

  {{- else if eq .metadata.name "kueue-visibility-server-auth-reader" -}}
    {{- $isWanted = $.Values.enableVisibilityAuthReaderRoleBinding -}}

  {{- else if eq .metadata.name "kueue-manager-role" -}}
    {{- /* A CRD's plural is not known here, so its rule covers the group. Kubernetes' own plurals are regular. */ -}}
    {{- $rules := .rules -}}
    {{- $reading := dict "kinds" (concat $settings.external $settings.sent) "part" "" "verbs" (list "get" "list" "watch") -}}
    {{- range $right := list $reading (dict "kinds" $settings.sent "part" "/status" "verbs" (list "patch")) -}}
      {{- range $right.kinds -}}
        {{- $isBuiltIn := or (not (contains "." .group)) (hasSuffix ".k8s.io" .group) -}}
        {{- $resource := print (ternary (print (lower .kind) "s") "*" $isBuiltIn) $right.part -}}
        {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list $resource) "verbs" $right.verbs) -}}
      {{- end -}}
    {{- end -}}
    {{- $_ := set $object "rules" (concat $rules ($.Values.controllerManager.extraRules | default list)) -}}
  {{- end -}}

  {{- if $isWanted }}{{ include "kuota.documents" (list $object) }}{{ end -}}
{{- end }}
