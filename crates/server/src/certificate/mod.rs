//! The serving certificates.

mod authority;
mod files;
mod keyring;
mod x509;

use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use rustls::RootCertStore;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use time::OffsetDateTime;

use self::authority::Authority;
pub use self::files::CertificateFiles;
pub use self::keyring::{Keyring, Occasion};
pub(crate) use self::x509::X509;
use crate::Error;

/// A certificate, its key and its issuer, each in PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Certificate {
    /// What clients must trust: a webhook's `caBundle`. Empty if that is not Kuota's concern.
    pub ca: String,
    pub chain: String,
    pub key: String,
}

/// The certificate that a port presents. Connections that are open when it is replaced go on as they were.
#[derive(Clone, Debug, Default)]
pub struct LiveCertificate(Arc<RwLock<Option<Loaded>>>);

#[derive(Debug)]
struct Loaded {
    leaf: X509,
    signer: Arc<CertifiedKey>,
}

impl Certificate {
    /// Makes a CA and a certificate for these DNS names or IP addresses. Nothing can renew it, since the CA's key is
    /// dropped at once, so it lasts as long as the CA.
    pub fn generate(hosts: &[String]) -> Result<Self, Error> {
        let now = OffsetDateTime::now_utc();
        let issued = Authority::generate(now).and_then(|ca| ca.issue(hosts, now, authority::VALIDITY));
        issued.map_err(Error::GenerateCertificate)
    }

    /// Whether a client that trusts `ca` would accept it under each of these names.
    pub fn serves(&self, hosts: &[String], now: SystemTime) -> bool {
        let check = || {
            let (chain, issuers) = (self.load().ok()?.signer, X509::all_in(&self.ca)?);
            let mut roots = RootCertStore::empty();
            // rustls takes a root on trust, whereas the API server checks its dates too.
            roots.add_parsable_certificates(
                issuers.into_iter().filter(|it| it.is_valid_at(now.into())).map(|it| it.der),
            );
            let verifier =
                WebPkiServerVerifier::builder_with_provider(roots.into(), kuota_connect::cryptography().into())
                    .build()
                    .ok()?;
            let (leaf, intermediates) = chain.cert.split_first()?;
            let now = UnixTime::since_unix_epoch(now.duration_since(SystemTime::UNIX_EPOCH).ok()?);
            let names: Vec<_> =
                hosts.iter().map(|host| ServerName::try_from(host.as_str()).ok()).collect::<Option<_>>()?;
            let parsed = ParsedCertificate::try_from(leaf).ok()?;
            names.iter().try_for_each(|name| verify_server_name(&parsed, name)).ok()?;
            verifier.verify_server_cert(leaf, intermediates, names.first()?, &[], now).ok()
        };
        check().is_some()
    }

    fn load(&self) -> Result<Loaded, Error> {
        let bad = |reason: &str| Error::BadCertificate(reason.to_owned());
        let chain = X509::all_in(&self.chain).unwrap_or_default();
        let leaf = chain.first().ok_or_else(|| bad("tls.crt holds no certificate in PEM"))?.clone();
        let key = PrivateKeyDer::from_pem_slice(self.key.trim_start_matches('\u{feff}').as_bytes());
        let key = key.map_err(|_| bad("tls.key holds no private key in PEM"))?;
        match CertifiedKey::from_der(chain.into_iter().map(|it| it.der).collect(), key, &kuota_connect::cryptography())
        {
            Ok(signer) => Ok(Loaded { leaf, signer: signer.into() }),
            Err(rustls::Error::InconsistentKeys(_)) => Err(bad("tls.key is not the key of tls.crt")),
            Err(error) => Err(bad(&error.to_string())),
        }
    }
}

impl LiveCertificate {
    pub fn of(certificate: &Certificate) -> Result<Self, Error> {
        let live = Self::default();
        live.replace(certificate).map(|()| live)
    }

    /// Keeps the present one if the new one is damaged, or if only the present one is within its dates.
    pub fn replace(&self, certificate: &Certificate) -> Result<(), Error> {
        let loaded = certificate.load()?;
        if self.is_valid() && !loaded.leaf.is_valid_at(OffsetDateTime::now_utc()) {
            let X509 { not_before, not_after, .. } = loaded.leaf;
            return Err(Error::BadCertificate(format!("tls.crt is valid only from {not_before} to {not_after}")));
        }
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(loaded);
        Ok(())
    }

    /// Whether there is one, and it is within its dates.
    pub fn is_valid(&self) -> bool {
        self.read(|loaded| loaded.leaf.is_valid_at(OffsetDateTime::now_utc())).unwrap_or(false)
    }

    /// In seconds since the Unix epoch.
    pub fn expires_at(&self) -> Option<i64> {
        self.read(|loaded| loaded.leaf.not_after.unix_timestamp())
    }

    fn read<T>(&self, look: impl FnOnce(&Loaded) -> T) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(look)
    }
}

impl ResolvesServerCert for LiveCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.read(|loaded| loaded.signer.clone())
    }
}
