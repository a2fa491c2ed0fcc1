nudge_library(domain INSTALL
  PUBLIC absl::core_headers absl::status absl::statusor absl::strings absl::str_format
  PRIVATE JPEG::JPEG OpenSSL::Crypto
  HEADERS nlohmann_json::nlohmann_json nudge_eigen)
