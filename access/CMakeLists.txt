nudge_library(access INSTALL
  SOURCES certificate.cc credentials.cc gate.cc issuing.cc secret_file.cc tokens.cc
  PUBLIC nudge::domain
  PRIVATE OpenSSL::Crypto
  HEADERS nlohmann_json::nlohmann_json)
