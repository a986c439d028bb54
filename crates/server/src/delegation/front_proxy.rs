//! How to know the API server when it passes a request on, and whom it speaks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use hyper::HeaderMap;
use percent_encoding::percent_decode_str;
use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use serde_json::Value;
use time::OffsetDateTime;

use super::User;
use crate::certificate::X509;

pub(super) const CONFIG_MAP: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";

pub(super) struct FrontProxy {
    authorities: Vec<X509>,
    verifier: Arc<dyn ClientCertVerifier>,
    /// Empty if the CA issues no other certificates.
    allowed_names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl FrontProxy {
    /// From the ConfigMap's `data`. `None` if it names no CA or is damaged, and then nobody is the proxy.
    pub fn read(data: &Value) -> Option<Self> {
        let text = |key: &str| data[format!("requestheader-{key}")].as_str().filter(|text| !text.is_empty());
        let list = |key| text(key).map_or(Some(Vec::new()), |text| serde_json::from_str::<Vec<String>>(text).ok());
        let headers = |key| Some(list(key)?.iter().map(|name| name.trim().to_ascii_lowercase()).collect());
        let authorities = X509::all_in(text("client-ca-file")?)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().map(|ca| ca.der.clone()));
        Some(Self {
            authorities,
            verifier: WebPkiClientVerifier::builder_with_provider(roots.into(), kuota_connect::cryptography().into())
                .build()
                .ok()?,
            allowed_names: list("allowed-names")?,
            user_headers: headers("username-headers")?,
            uid_headers: headers("uid-headers")?,
            group_headers: headers("group-headers")?,
            extra_prefixes: headers("extra-headers-prefix")?,
        })
    }

    pub fn is(&self, chain: &[CertificateDer<'_>]) -> bool {
        let Some((leaf, intermediates)) = chain.split_first() else { return false };
        let is_allowed = |leaf: X509| self.allowed_names.iter().any(|name| Some(name.as_str()) == leaf.common_name());
        // `openssl req -x509` makes a certificate that is its own CA, which Go accepts from a client and rustls does not.
        let is_itself_trusted = |ca: &X509| ca.der == *leaf && ca.is_valid_at(OffsetDateTime::now_utc());
        (self.authorities.iter().any(is_itself_trusted)
            || self.verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok())
            && (self.allowed_names.is_empty() || X509::parse(leaf).is_some_and(is_allowed))
    }

    /// To be believed only of a client that [is](Self::is) the proxy.
    pub fn user(&self, headers: &HeaderMap) -> Option<User> {
        let values = |names: &[String]| -> Vec<String> {
            let values = names.iter().flat_map(|name| headers.get_all(name.as_str()));
            values
                .filter_map(|value| String::from_utf8(value.as_bytes().to_vec()).ok())
                .filter(|it| !it.is_empty())
                .collect()
        };
        let mut extra = BTreeMap::new();
        for name in headers.keys().map(|name| name.as_str()) {
            if let Some(key) = self.extra_prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)) {
                extra.insert(percent_decode_str(key).decode_utf8_lossy().into_owned(), values(&[name.to_owned()]));
            }
        }
        Some(User {
            username: values(&self.user_headers).into_iter().next()?,
            uid: values(&self.uid_headers).into_iter().next().unwrap_or_default(),
            groups: values(&self.group_headers),
            extra,
        })
    }
}

#[cfg(test)]
mod tests {
    use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
    use serde_json::json;

    use super::*;

    fn authority() -> CertifiedIssuer<'static, KeyPair> {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(parameters, KeyPair::generate().expect("a key")).expect("a CA")
    }

    #[test]
    fn only_a_current_client_certificate_of_the_right_ca_and_name_is_the_proxy() {
        let (own, other) = (authority(), authority());
        let proxy = |names: &str| {
            FrontProxy::read(&json!({"requestheader-client-ca-file": own.pem(), "requestheader-allowed-names": names}))
        };
        for (issuer, name, purpose, last_year, expected) in [
            (&own, "proxy", ClientAuth, 4000, [true, true]),
            (&own, "proxy2", ClientAuth, 4000, [false, true]),
            (&own, "proxy", ServerAuth, 4000, [false, false]),
            (&own, "proxy", ClientAuth, 2000, [false, false]),
            (&other, "proxy", ClientAuth, 4000, [false, false]),
        ] {
            let mut parameters = CertificateParams::default();
            parameters.distinguished_name.push(DnType::CommonName, name);
            (parameters.extended_key_usages, parameters.not_after) = (vec![purpose], date_time_ymd(last_year, 1, 1));
            let chain = [parameters.signed_by(&KeyPair::generate().unwrap(), issuer).unwrap().der().clone()];
            assert_eq!([r#"["a", "proxy"]"#, "[]"].map(|names| proxy(names).unwrap().is(&chain)), expected, "{name}");
        }
        assert_eq!([&own, &other].map(|ca| proxy("[]").unwrap().is(&[ca.der().clone()])), [true, false]);
        assert!(!proxy(r#"["proxy"]"#).unwrap().is(&[own.der().clone()]));
        assert!(proxy("not a list").is_none() && FrontProxy::read(&json!({})).is_none());
    }

    #[test]
    fn the_user_is_read_from_the_headers_that_the_cluster_names() {
        let proxy = FrontProxy::read(&json!({
            "requestheader-client-ca-file": authority().pem(),
            "requestheader-username-headers": r#"["X-Absent", "X-Who"]"#,
            "requestheader-group-headers": r#"["X-In"]"#,
            "requestheader-extra-headers-prefix": r#"["X-More-"]"#,
        }));
        let mut headers = HeaderMap::new();
        for (name, value) in [("x-remote-user", "root"), ("x-in", "a"), ("x-in", "b"), ("x-more-acme.com%2fid", "7")] {
            headers.append(name, value.parse().unwrap());
        }
        assert!(proxy.as_ref().unwrap().user(&headers).is_none());
        headers.append("x-who", "zoë".as_bytes().try_into().unwrap());
        let User { username, groups, extra, .. } = proxy.unwrap().user(&headers).unwrap();
        assert_eq!(json!([username, groups, extra]), json!(["zoë", ["a", "b"], {"acme.com/id": ["7"]}]));
    }
}
