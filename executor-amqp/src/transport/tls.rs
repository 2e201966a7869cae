//! What `amqps` trusts, and how it proves who it is.
//!
//! The client's own set-up is not used: it installs a crypto provider for the whole process, and it fails
//! on a system without root certificates.

use std::fs;

use lapin::tcp::RustlsConnector;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use url::Url;

const NO_PROVIDER: &str = "is amqps, and the program has installed no rustls crypto provider: call \
    `rustls::crypto::aws_lc_rs::default_provider().install_default()`, or the same with `ring`, in the function of \
    `#[enable_async(before = ...)]` or before `builder().start()`";

/// The files that a URL names, as PEM.
pub(super) struct Certificates {
    authority: Option<Vec<u8>>,
    chain_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

impl Certificates {
    pub fn read(url: &Url) -> Result<Self, String> {
        let read = |parameter: &str| {
            let path = url.query_pairs().find(|(key, _)| key == parameter);
            path.map(|(_, path)| fs::read(&*path))
                .transpose()
                .map_err(|error| format!("has a `{parameter}` that cannot be read: {error}"))
        };
        let chain_and_key = match (read("certfile")?, read("keyfile")?) {
            (Some(chain), Some(key)) => Some((chain, key)),
            (None, None) => None,
            _ => return Err("needs both `certfile` and `keyfile`, or neither".into()),
        };
        Ok(Self { authority: read("cacertfile")?, chain_and_key })
    }

    pub fn is_empty(&self) -> bool {
        self.authority.is_none() && self.chain_and_key.is_none()
    }

    /// No error quotes a file, since it may hold a private key.
    pub fn into_connector(self) -> Result<RustlsConnector, String> {
        let roots = self.roots()?;
        let identity = self.identity()?;
        // `ClientConfig::builder()` would install a provider before `main` can, or panic.
        let provider = CryptoProvider::get_default().ok_or(NO_PROVIDER)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| format!("is amqps, and the installed rustls crypto provider is unusable: {error}"))?
            .with_root_certificates(roots);
        let config = match identity {
            None => builder.with_no_client_auth(),
            Some((chain, key)) => builder
                .with_client_auth_cert(chain, key)
                .map_err(|error| format!("has a `keyfile` that cannot be used with its `certfile`: {error}"))?,
        };
        Ok(config.into())
    }

    fn roots(&self) -> Result<RootCertStore, String> {
        let mut roots = RootCertStore::empty();
        if let Some(authority) = &self.authority {
            for certificate in parse_certificates("cacertfile", authority)? {
                roots.add(certificate).map_err(|error| format!("has a `cacertfile` that is no authority: {error}"))?;
            }
        }
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if roots.is_empty() {
            return Err("is amqps, and this system has no root certificates: add `?cacertfile=/path/to/ca.pem`, or \
                        install the system's `ca-certificates`"
                .into());
        }
        Ok(roots)
    }

    fn identity(&self) -> Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>, String> {
        let Some((chain, key)) = &self.chain_and_key else { return Ok(None) };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| "has a `keyfile` without a private key: name a PEM file that has no passphrase")?;
        Ok(Some((parse_certificates("certfile", chain)?, key)))
    }
}

fn parse_certificates(parameter: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    certificates
        .filter(|all| !all.is_empty())
        .ok_or_else(|| format!("has a `{parameter}` without a valid certificate: name a PEM file"))
}
