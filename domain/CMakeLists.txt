nudge_library(domain INSTALL
  SOURCES checksum.cc episodes_file.cc file.cc jpeg.cc reports.cc tensor_file.cc tick.cc
    validation.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format
  PRIVATE JPEG::JPEG OpenSSL::Crypto
  HEADERS nlohmann_json::nlohmann_json nudge_eigen)
