#include "lab/rig/credentials.h"

#include <fmt/ranges.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

#include "core/credential_files.h"

namespace rigloop {
namespace {

namespace fs = std::filesystem;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

void RequireSsl(bool done) {
  if (!done) throw std::runtime_error("OpenSSL could not make the credentials");
}

std::string RandomHex() {
  std::array<unsigned char, 24> bytes{};
  RequireSsl(RAND_bytes(bytes.data(), bytes.size()) == 1);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

struct Identity {
  /// With no `issuer`, it signs itself.
  Identity(const std::string& name, int days,
           const std::vector<std::pair<int, std::string>>& extensions, const Identity* issuer) {
    RequireSsl(key != nullptr && certificate != nullptr);
    X509* own = certificate.get();
    const Identity& signer = issuer != nullptr ? *issuer : *this;
    X509_set_version(own, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(own), issuer != nullptr ? 2 : 1);
    X509_time_adj_ex(X509_getm_notBefore(own), std::min(days, 0) - 1, 0,
                     nullptr);  // Lab clocks drift.
    X509_time_adj_ex(X509_getm_notAfter(own), days, 0, nullptr);
    X509_set_pubkey(own, key.get());
    X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(own, X509_get_subject_name(signer.certificate.get()));
    for (const auto& [id, value] : extensions) {
      const Owned<X509_EXTENSION> extension(
          X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()), X509_EXTENSION_free);
      RequireSsl(extension != nullptr && X509_add_ext(own, extension.get(), -1) == 1);
    }
    RequireSsl(X509_sign(own, signer.key.get(), EVP_sha256()) > 0);
  }

  std::string Pem(bool of_key) const {
    const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
    RequireSsl((of_key ? PEM_write_bio_PrivateKey(memory.get(), key.get(), nullptr, nullptr, 0,
                                                  nullptr, nullptr)
                       : PEM_write_bio_X509(memory.get(), certificate.get())) == 1);
    char* text = nullptr;
    const size_t size = BIO_get_mem_data(memory.get(), &text);
    return {text, size};
  }

  Owned<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  Owned<X509> certificate{X509_new(), X509_free};
};

std::string AlternativeName(const std::string& host) {
  if (Owned<ASN1_OCTET_STRING>(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr)
    return "IP:" + host;
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  if (host.empty() || !std::ranges::all_of(host, allowed))
    Refuse("--host", "'{}' is not a host name or an IP address", host);
  return "DNS:" + host;
}

}  // namespace

void MakeCredentials(const fs::path& folder, const std::vector<std::string>& hosts, int days) {
  if (fs::exists(folder) && !fs::is_empty(folder))
    Refuse("", "{} already exists; new credentials would lock out those who have the old",
           folder.string());
  std::vector<std::string> names(hosts.size());
  std::ranges::transform(hosts, names.begin(), AlternativeName);
  const Identity authority(
      "rigloop lab " + RandomHex().substr(0, 8), days,
      {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}},
      nullptr);
  const Identity server("rigloop server", days,
                        {{NID_subject_alt_name, fmt::to_string(fmt::join(names, ","))},
                         {NID_ext_key_usage, "serverAuth"}},
                        &authority);

  const fs::path partial = fs::weakly_canonical(fs::absolute(folder) / "x").parent_path().string() +
                           ".partial-" + RandomHex().substr(0, 8);
  fs::create_directories(partial);
  fs::permissions(partial, fs::perms::owner_all);
  const auto write = [&](const char* role, const char* name, const std::string& text) {
    fs::create_directory(partial / role);
    WriteFile(partial / role / name, text);
    fs::permissions(partial / role / name, fs::perms::owner_read | fs::perms::owner_write);
  };
  using namespace credential_files;
  write("server", kCertificate, server.Pem(false));
  write("server", kKey, server.Pem(true));
  for (const auto& [role, file] :
       {std::pair("control", kControlToken), std::pair("watch", kWatchToken)}) {
    const std::string token = RandomHex() + '\n';
    write("server", file, token);
    write(role, kToken, token);
    write(role, kAuthority, authority.Pem(false));
  }
  fs::rename(partial, folder);
}

}  // namespace rigloop
