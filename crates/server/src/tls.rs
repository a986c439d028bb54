//! A certificate and the Configuration's `tls` section, as rustls takes them.

use std::sync::Arc;

use kuota_api::config::{Tls, TlsVersion};
use kuota_connect::cryptography;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme, SupportedCipherSuite};
use tokio_rustls::TlsAcceptor;

use crate::{Error, LiveCertificate};

/// Who calls a port.
#[derive(Clone, Copy)]
pub(crate) enum Clients {
    ApiServers,
    Anonymous,
    /// They are asked for a certificate.
    MayIdentify,
}

pub(crate) fn acceptor(certificate: &LiveCertificate, settings: &Tls, clients: Clients) -> Result<TlsAcceptor, Error> {
    let versions: &[_] = if settings.min_version == TlsVersion::Tls13 { &[&TLS13] } else { &[&TLS13, &TLS12] };
    let builder = ServerConfig::builder_with_provider(Arc::new(provider(settings)?))
        .with_protocol_versions(versions)
        .map_err(|_| Error::NothingSupported("cipherSuites"))?;
    let builder = match clients {
        Clients::ApiServers | Clients::Anonymous => builder.with_no_client_auth(),
        Clients::MayIdentify => {
            builder.with_client_cert_verifier(Arc::new(HoldsItsKey(cryptography().signature_verification_algorithms)))
        }
    };
    let mut config = builder.with_cert_resolver(Arc::new(certificate.clone()));
    config.alpn_protocols = match clients {
        // An API server calls a webhook over HTTP/1.1 unless it is on localhost, where HTTP/2 would only cost more.
        Clients::ApiServers => vec![b"http/1.1".to_vec(), b"h2".to_vec()],
        Clients::Anonymous | Clients::MayIdentify => vec![b"h2".to_vec(), b"http/1.1".to_vec()],
    };
    Ok(TlsAcceptor::from(Arc::new(config)))
}

fn provider(settings: &Tls) -> Result<CryptoProvider, Error> {
    let mut provider = cryptography();
    if !settings.cipher_suites.is_empty() {
        // As in Go, the list does not limit TLS 1.3.
        provider.cipher_suites.retain(|suite| {
            matches!(suite, SupportedCipherSuite::Tls13(_))
                || settings.cipher_suites.iter().any(|name| suite.suite().as_str() == Some(name))
        });
    }
    if !settings.curve_preferences.is_empty() {
        provider.kx_groups.retain(|group| settings.curve_preferences.contains(&group.name().into()));
        if provider.kx_groups.is_empty() {
            return Err(Error::NothingSupported("curvePreferences"));
        }
    }
    Ok(provider)
}

/// Proves only that a client holds the key of its certificate. Who issued that is checked with each request, since a
/// connection outlives changes to what is trusted.
#[derive(Debug)]
struct HoldsItsKey(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for HoldsItsKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
