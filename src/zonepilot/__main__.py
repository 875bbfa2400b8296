from zonepilot.cli.app import main

main()
