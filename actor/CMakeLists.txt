nudge_library(actor INSTALL
  PUBLIC nudge::dense)
