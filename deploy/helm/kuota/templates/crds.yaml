{{- /* They are templates so that upgrades reach them. An annotation keeps `helm uninstall` from deleting them. */ -}}
{{- $part := include "kuota.part" (list . "crds") | mustFromJson -}}
{{- range $crd := $part.items -}}
  {{- with ($crd.spec.conversion).webhook -}}
    {{- include "kuota.callPort" (list $.Values.webhookService .clientConfig.service) -}}
    {{- include "kuota.injectCA" (list $ $crd "kueue-serving-cert") -}}
  {{- end -}}
{{- end -}}
{{- include "kuota.documents" $part.items -}}
{{- if and .Values.kueueResource.enabled .Values.kueueResource.installCRD -}}
  {{- include "kuota.documents" (list $part.kueueResource) -}}
{{- end }}
