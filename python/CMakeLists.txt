nanobind_add_module(nudge_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN nudge)
nudge_sources(nudge_python)
target_link_libraries(nudge_python PRIVATE nudge::client nlohmann_json::nlohmann_json nudge_eigen)
target_compile_definitions(nudge_python PRIVATE NUDGE_VERSION="${PROJECT_VERSION}")

# Any other exported symbol could be confused with one of grpcio's or torch's.
target_link_options(nudge_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

set(package ${PROJECT_BINARY_DIR}/python/nudge)
set_target_properties(nudge_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS nudge_python DESTINATION nudge COMPONENT python EXCLUDE_FROM_ALL)

# The type stubs come from the bindings, so the two cannot disagree.
nanobind_add_stub(nudge_stubs MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package}
  DEPENDS nudge_python)
install(FILES ${package}/_native.pyi DESTINATION nudge COMPONENT python EXCLUDE_FROM_ALL)
add_dependencies(programs nudge_stubs)

# The build folder's package links to the sources, so an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nudge nudge/*)
list(REMOVE_ITEM sources __pycache__)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nudge/${source} ${package}/${source} SYMBOLIC)
endforeach()

# LeRobot imports every installed distribution whose name begins with lerobot_policy_. This record
# makes the plugin's package one, so that it needs no installation of its own.
set(plugin lerobot_policy_nudge)
set(record ${PROJECT_BINARY_DIR}/python/${plugin}.egg-info)
file(CONFIGURE OUTPUT ${record}/PKG-INFO
  CONTENT "Metadata-Version: 2.1\nName: ${plugin}\nVersion: ${PROJECT_VERSION}\n")
install(DIRECTORY ${record} DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${plugin} ${PROJECT_BINARY_DIR}/python/${plugin} SYMBOLIC)

# What pip makes from the entry point.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/scripts/nudge_worker.py
  ${PROJECT_BINARY_DIR}/bin/nudge-worker SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/scripts/nudge_lerobot.py
  ${PROJECT_BINARY_DIR}/bin/nudge-lerobot SYMBOLIC)
