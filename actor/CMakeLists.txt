nudge_library(actor INSTALL SOURCES actor.cc PUBLIC nudge::dense)
