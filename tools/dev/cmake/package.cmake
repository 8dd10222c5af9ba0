# What `cmake --install` puts in a prefix, and the Debian package of the same files. docs/install.md describes both.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(installed_targets hardwire hardwire-opt hardwire_archive)
add_custom_target(installable)
add_dependencies(installable ${installed_targets})
install(TARGETS ${installed_targets})
# LLVM's library may lie where the loader does not look.
set_target_properties(hardwire hardwire-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hardwire)
configure_package_config_file(tools/library/hardwire-config.cmake.in package/hardwire-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/hardwire-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES tools/library/hardwire.h TYPE INCLUDE)

# The program embeds the presets and the RTL. These copies are for people to read and to start from.
set(data_folder ${CMAKE_INSTALL_DATADIR}/hardwire)
install(DIRECTORY models/presets DESTINATION ${data_folder} FILES_MATCHING PATTERN *.json PATTERN *.yaml)
install(DIRECTORY rtl DESTINATION ${data_folder} FILES_MATCHING PATTERN *.sv PATTERN *.toml
        REGEX "/rtl/export$|/__pycache__$" EXCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/rtl/spec/hardwire_registers_pkg.sv ${PROJECT_BINARY_DIR}/rtl/spec/isa_pkg.sv
        DESTINATION ${data_folder}/rtl/spec)
install(DIRECTORY tools/library/example DESTINATION ${data_folder})

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright) # Debian's name for it, which even minimal systems keep.
install(DIRECTORY docs TYPE DOC)

set(shells tools/cli/shells)
install(FILES ${shells}/hardwire.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hardwire)
install(FILES ${shells}/hardwire.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
foreach(folder site-functions vendor-completions) # Below /usr, Debian's zsh reads only the second.
  install(FILES ${shells}/hardwire.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _hardwire)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Hardwire project" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler and simulator for chips with a language model etched in")
set(CPACK_PACKAGE_DESCRIPTION [[
From a checkpoint and an architecture file, Hardwire tells what the chip would
say, how fast, on how much silicon, and at what power and cost.

The recommended packages are for downloading models, for running RTL, and for
building programs against the runtime library.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps passes over this one, which it finds through a link that belongs to the -dev package.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  ca-certificates
  g++ verilator zlib1g-dev
  cmake libfmt-dev libpcre2-dev libsystemc-dev libutf8proc-dev libxxhash-dev libyaml-cpp-dev make pkg-config)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, openmpi-bin")
include(CPack)
# CPack's own target, `package`, would build the tests too.
add_custom_target(deb COMMAND ${CMAKE_CPACK_COMMAND} USES_TERMINAL)
add_dependencies(deb installable)
