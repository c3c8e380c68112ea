/* Plays the other programs on a Windows machine. The first argument says which. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static void say(const char *text) {
    puts(text);
    fflush(stdout);
}

int main(int count, char **arguments) {
    const char *role = count > 1 ? arguments[1] : "";
    if (!strcmp(role, "read")) {
        /* Keeps a file open, with this share mode, until standard input ends. */
        HANDLE file = CreateFileA(arguments[2], GENERIC_READ, atoi(arguments[3]), NULL, OPEN_EXISTING, 0, NULL);
        say(file == INVALID_HANDLE_VALUE ? "failed" : "open");
        getchar();
    } else if (!strcmp(role, "lock")) {
        /* Takes kubectl's lock as Go does for O_CREATE|O_EXCL and the mode 0. */
        HANDLE file = CreateFileA(arguments[2], GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  NULL, CREATE_NEW, FILE_ATTRIBUTE_READONLY, NULL);
        return file == INVALID_HANDLE_VALUE;
    } else if (!strcmp(role, "hang")) {
        /* A plugin that never answers. */
        fputs("hanging\n", stderr);
        fflush(stderr);
        Sleep(INFINITE);
    } else {
        /* A plugin whose token is its variable TOKEN. */
        const char *request = getenv("KUBERNETES_EXEC_INFO");
        if (!request || !strstr(request, "\"ExecCredential\"")) return 1;
        printf("{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"kind\": \"ExecCredential\",\n"
               " \"status\": {\"token\": \"%s\"}}\n", getenv("TOKEN"));
    }
    return 0;
}
