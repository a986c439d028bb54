//! A CA whose key is at hand: Kuota's own, or the one that Kueue left.

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use time::{Duration, OffsetDateTime};
use yasna::models::ObjectIdentifier;
use yasna::tags::TAG_PRINTABLESTRING;

use super::Certificate;
use super::x509::X509;

/// Kueue takes over only a CA named `kueue-ca`, and would then fail to read a key that is not RSA. It replaces this one.
const NAME: &str = "kuota-ca";
pub(super) const VALIDITY: Duration = Duration::days(10 * 365);
const CLOCK_SKEW: Duration = Duration::hours(1);
const RSA_ENCRYPTION: &[u64] = &[1, 2, 840, 113_549, 1, 1, 1];

pub(super) struct Authority {
    pub certificate: X509,
    pub key: KeyPair,
}

/// The default curve takes far longer to sign with, and the API server keeps opening connections.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

impl Authority {
    pub fn generate(now: OffsetDateTime) -> Result<Self, rcgen::Error> {
        let mut parameters = parameters(NAME, &[], now, VALIDITY)?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = new_key()?;
        let certificate = X509::parse(parameters.self_signed(&key)?.der());
        Ok(Self { certificate: certificate.ok_or(rcgen::Error::CouldNotParseCertificate)?, key })
    }

    /// The one of `candidates` that the PEM `key` belongs to.
    pub fn find(candidates: &[X509], key: &str) -> Option<Self> {
        let key = match PrivateKeyDer::from_pem_slice(key.as_bytes()).ok()? {
            PrivateKeyDer::Pkcs1(key) => KeyPair::try_from(pkcs8_of_rsa(key.secret_pkcs1_der())).ok()?,
            key => KeyPair::try_from(&key).ok()?,
        };
        let public_key = key.subject_public_key_info();
        Some(Self { certificate: candidates.iter().find(|it| it.public_key == public_key)?.clone(), key })
    }

    pub fn issue(&self, hosts: &[String], now: OffsetDateTime, life: Duration) -> Result<Certificate, rcgen::Error> {
        let mut serving = parameters("kuota", hosts, now, life)?;
        serving.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Another program derives the identifier of its key in another way.
        serving.use_authority_key_identifier_extension = self.certificate.common_name() == Some(NAME);
        let mut issuer = CertificateParams::default();
        issuer.distinguished_name = self.name()?;
        let key = new_key()?;
        let chain = serving.signed_by(&key, &Issuer::new(issuer, &self.key))?.pem();
        Ok(Certificate { ca: self.certificate.pem(), chain, key: key.serialize_pem() })
    }

    /// Clients compare it byte for byte, so each string keeps its type.
    fn name(&self) -> Result<DistinguishedName, rcgen::Error> {
        let mut name = DistinguishedName::new();
        for (oid, value) in &self.certificate.subject {
            let text = value.as_str().ok_or(rcgen::Error::CouldNotParseCertificate)?;
            let value = match value.tag() == TAG_PRINTABLESTRING {
                true => DnValue::PrintableString(text.try_into()?),
                false => text.into(),
            };
            name.push(DnType::from_oid(oid), value);
        }
        Ok(name)
    }
}

fn parameters(
    name: &str,
    hosts: &[String],
    now: OffsetDateTime,
    life: Duration,
) -> Result<CertificateParams, rcgen::Error> {
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, name);
    (parameters.not_before, parameters.not_after) = (now - CLOCK_SKEW, now + life);
    Ok(parameters)
}

/// rcgen reads only PKCS #8, which for RSA is PKCS #1 with the algorithm's name before it.
fn pkcs8_of_rsa(pkcs1: &[u8]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|fields| {
            fields.next().write_u8(0);
            fields.next().write_sequence(|algorithm| {
                algorithm.next().write_oid(&ObjectIdentifier::from_slice(RSA_ENCRYPTION));
                algorithm.next().write_null();
            });
            fields.next().write_bytes(pkcs1);
        });
    })
}
