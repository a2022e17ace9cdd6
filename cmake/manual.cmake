# The man page and the shells' completions, which the program writes from its own tables.
set(MANUAL_FOLDER ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${MANUAL_FOLDER})
add_custom_command(
    OUTPUT ${MANUAL_FOLDER}/lanewise.1 ${MANUAL_FOLDER}/lanewise.bash ${MANUAL_FOLDER}/_lanewise
    COMMAND lanewise --generate man > ${MANUAL_FOLDER}/lanewise.1
    COMMAND lanewise --generate bash > ${MANUAL_FOLDER}/lanewise.bash
    COMMAND lanewise --generate zsh > ${MANUAL_FOLDER}/_lanewise
    DEPENDS lanewise
    COMMENT "Writing the man page and completions"
    VERBATIM)
add_custom_target(manual ALL DEPENDS ${MANUAL_FOLDER}/lanewise.1)
