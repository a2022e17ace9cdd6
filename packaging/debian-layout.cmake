# Moves the staged files to where Debian expects them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(RENAME ${share}/doc/lanewise/LICENSE ${share}/doc/lanewise/copyright)
execute_process(COMMAND gzip -9n ${share}/man/man1/lanewise.1 COMMAND_ERROR_IS_FATAL ANY)
