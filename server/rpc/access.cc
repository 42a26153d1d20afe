#include "server/rpc/access.h"

#include <openssl/crypto.h>

#include <set>

#include "core/credential_files.h"

namespace rigloop {
namespace {

class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::filesystem::path& folder)
      : control_("Bearer " + ReadToken(folder / credential_files::kControlToken)),
        watch_("Bearer " + ReadToken(folder / credential_files::kWatchToken)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    static const std::set<std::string_view> for_watchers{
        "/rigloop.v1.Plants/Describe", "/rigloop.v1.Rigs/Status", "/rigloop.v1.Rigs/Watch",
        "/rigloop.v1.Rigs/Stop"};
    const auto value_of = [&](const char* key) {
      const auto found = metadata.find(key);
      return found == metadata.end() ? std::string_view()
                                     : std::string_view(found->second.data(), found->second.size());
    };
    const std::string_view method = value_of(":path");
    const std::string_view given = value_of("authorization");
    const auto is = [&](const std::string& token) {
      return given.size() == token.size() &&
             CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
    };
    if (is(control_) || method == "/grpc.health.v1.Health/Check") return grpc::Status::OK;
    if (!is(watch_))
      return {grpc::StatusCode::UNAUTHENTICATED,
              "the token of these credentials is not one of the server's"};
    if (for_watchers.contains(method) || method.starts_with("/grpc.reflection."))
      return grpc::Status::OK;
    return {grpc::StatusCode::PERMISSION_DENIED,
            "these credentials may watch and stop, but not control"};
  }

 private:
  std::string control_;
  std::string watch_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ServerCredentialsIn(const std::filesystem::path& folder) {
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({ReadFile(folder / credential_files::kKey),
                                        ReadFile(folder / credential_files::kCertificate)});
  auto credentials = grpc::SslServerCredentials(options);
  credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(folder));
  return credentials;
}

}  // namespace rigloop
