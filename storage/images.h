// An episode's pictures. A forked episode shares those of the episode that it came from.
#pragma once

#include "storage/episodes.h"

namespace nudge::storage {

// Those that a policy may be given, or else the previews.
absl::StatusOr<std::vector<Image>> ReadImages(Connection& sql, EpisodeId episode, std::int64_t tick,
                                              bool previews = false);

// An image or a preview. Gives kNotFound if there is neither.
absl::StatusOr<std::string> ReadPicture(Connection& sql, EpisodeId episode, std::int64_t tick,
                                        const std::string& camera);

absl::StatusOr<bool> HasPictures(Connection& sql, EpisodeId episode);

// In order of name. It reads no picture.
absl::StatusOr<std::vector<CameraTicks>> ListPictures(Connection& sql, EpisodeId episode);

}  // namespace nudge::storage
