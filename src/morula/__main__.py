from morula.cli import main

main()
