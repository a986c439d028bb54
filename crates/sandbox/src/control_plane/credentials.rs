//! Keys, certificates and the kubeconfig of one control plane.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::json;

use crate::error::Error;

pub(super) struct Credentials {
    pub authority_der: Vec<u8>,
    pub token: String,
}

impl From<rcgen::Error> for Error {
    fn from(cause: rcgen::Error) -> Self {
        Self::system("make a certificate", cause)
    }
}

impl Credentials {
    /// Writes the files that the API server's flags name. The authorities' own keys are never stored.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        let write = |name: &str, text: &str| write_private(&folder.join(name), text);
        // The front proxy has an authority of its own, so that no ordinary client can speak for other users.
        let (cluster, front_proxy) = (authority("kuota-sandbox-ca")?, authority("front-proxy-ca")?);
        write("ca.crt", &cluster.pem())?;
        write("front-proxy-ca.crt", &front_proxy.pem())?;
        for (name, hosts, purpose, issuer) in [
            ("serving", vec!["127.0.0.1".into(), "localhost".into()], ExtendedKeyUsagePurpose::ServerAuth, &cluster),
            ("front-proxy", Vec::new(), ExtendedKeyUsagePurpose::ClientAuth, &front_proxy),
        ] {
            let mut parameters = CertificateParams::new(hosts)?;
            parameters.distinguished_name.push(DnType::CommonName, name);
            parameters.extended_key_usages = vec![purpose];
            parameters.use_authority_key_identifier_extension = true;
            let key = new_key()?;
            write(&format!("{name}.crt"), &parameters.signed_by(&key, issuer)?.pem())?;
            write(&format!("{name}.key"), &key.serialize_pem())?;
        }
        let accounts = new_key()?;
        write("accounts.key", &accounts.serialize_pem())?;
        write("accounts.pub", &accounts.public_key_pem())?;
        let token = random_hex()?;
        write("tokens.csv", &format!("{token},admin,admin,system:masters\n"))?;
        Ok(Self { authority_der: cluster.der().to_vec(), token })
    }

    pub fn write_kubeconfig(&self, folder: &Path, server: &str) -> Result<(), Error> {
        let authority = folder.join("ca.crt");
        let cluster = json!({"server": server, "certificate-authority": authority.to_string_lossy()});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "kuota-sandbox",
            "clusters": [{"name": "kuota-sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "kuota-sandbox", "context": {"cluster": "kuota-sandbox", "user": "admin"}}],
        });
        write_private(&folder.join("kubeconfig"), &format!("{kubeconfig:#}\n"))
    }
}

pub(super) fn random_hex() -> Result<String, Error> {
    let mut bytes = [0; 16];
    SystemRandom::new().fill(&mut bytes).map_err(|cause| Error::system("get random bytes", cause))?;
    Ok(crate::hex(&bytes))
}

fn authority(name: &str) -> Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error> {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(parameters, new_key()?)
}

/// rcgen's own choice, P-384, makes each handshake many times as slow.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn write_private(path: &Path, text: &str) -> Result<(), Error> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::at("write", path))
}
